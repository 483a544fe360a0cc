/* An intrusive circular doubly linked list. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It is may_alias because the registry stores a node in a descriptor's array of integers. */
struct __attribute__((may_alias)) list {
    struct list *previous, *next;
};

#define LIST_EMPTY(head) {&(head), &(head)}

/* The item whose `member` is `node`. */
#define LIST_ITEM(type, member, node) ((type *)((uintptr_t)(node) - offsetof(type, member)))

/* The node must be the item's first member. The body must not unlink the item. */
#define LIST_EACH(type, item, head)                                                                \
    for (type *item = (type *)(head)->next; (struct list *)item != (head);                         \
         item = (type *)((struct list *)item)->next)

static inline void list_append(struct list *head, struct list *node) {
    *node = (struct list){head->previous, head};
    head->previous->next = node;
    head->previous = node;
}

static inline void list_unlink(struct list *node) {
    node->previous->next = node->next;
    node->next->previous = node->previous;
    node->previous = node->next = node;
}

/* Unlinks and returns the first node, or null. */
static inline struct list *list_pop(struct list *head) {
    struct list *node = head->next;
    if (node == head)
        return NULL;
    head->next = node->next;
    node->next->previous = head;
    return node;
}

#endif
