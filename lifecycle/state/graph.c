/* Searches and updates the tracker's records of graphs. */
#include "lifecycle/state/graph.h"

#include <stdio.h>
#include <stdlib.h>

/* From the end, since a capture mostly uses again what it has just used. */
static uint64_t *set_find(const struct blob *set, uint64_t value) {
    for (size_t i = set->size / sizeof value; i-- > 0;) {
        uint64_t *item = blob_item(set, i, sizeof value);
        if (*item == value)
            return item;
    }
    return NULL;
}

bool set_has(const struct blob *set, uint64_t value) {
    return set_find(set, value);
}

bool set_add(struct blob *set, uint64_t value) {
    uint64_t *item = set_has(set, value) ? &value : blob_add_item(set, sizeof value);
    if (item)
        *item = value;
    return item;
}

void set_remove(struct blob *set, uint64_t value) {
    uint64_t *item = set_find(set, value);
    if (!item)
        return;
    set->size -= sizeof value;
    memmove(item, set->data + set->size, sizeof value);
}

struct graph *graph_capturing(const struct generation *generation, const void *member) {
    struct graph *graph = generation->captures;
    while (graph && !set_has(&graph->members, (uintptr_t)member))
        graph = graph->next_capture;
    return graph;
}

struct native_stream *graph_close_capture(struct graph *graph) {
    struct native_stream *origin = graph->origin;
    if (graph->generation->captures == graph)
        graph->generation->captures = graph->next_capture;
    for (struct graph *open = graph->generation->captures; open; open = open->next_capture)
        if (open->next_capture == graph)
            open->next_capture = graph->next_capture;
    graph->origin = NULL;
    return origin;
}

struct graph *graph_needing(uint64_t needed) {
    LIST_EACH (struct resource, resource, &tracker.resources[RESOURCE_GRAPH])
        if (set_has(&resource->graph->needs, needed))
            return resource->graph;
    return NULL;
}

uint64_t graph_break_next(uint64_t needed, const char *name) {
    struct graph *graph = graph_needing(needed);
    if (!graph)
        return 0;
    set_remove(&graph->needs, needed);
    if (!graph->is_broken)
        snprintf(graph->missing, sizeof graph->missing, "%s", name);
    graph->is_broken = true;
    return graph->id;
}

void graph_free(struct graph *graph) {
    const struct step *step = NULL;
    graph_close_capture(graph);
    for (size_t i = 0; (step = blob_item(&graph->steps, i, sizeof *step)); i++)
        free(step->data);
    blob_free(&graph->members);
    blob_free(&graph->needs);
    blob_free(&graph->steps);
    blob_free(&graph->memory);
    free(graph);
}
