/* Knows which release of CUDA supports which GPU and PTX version. */
#include "fatbin/inspect/check/releases.h"

#include "util/span.h"

#include <stdio.h>

static const struct {
    uint32_t cuda, branch, ptx; /* the branch is the first part of the driver's own number */
} releases[] = {{9000, 384, 60},  {9010, 390, 61},  {9020, 396, 62},  {10000, 410, 63},
                {10010, 418, 64}, {10020, 440, 65}, {11000, 450, 70}, {11010, 455, 71},
                {11020, 460, 72}, {11030, 465, 73}, {11040, 470, 74}, {11050, 495, 75},
                {11060, 510, 76}, {11070, 515, 77}, {11080, 520, 78}, {12000, 525, 80},
                {12010, 530, 81}, {12020, 535, 82}, {12030, 545, 83}, {12040, 550, 84},
                {12050, 555, 85}, {12060, 560, 85}, {12070, 565, 86}, {12080, 570, 87},
                {12090, 575, 88}, {13000, 580, 90}, {13010, 590, 91}, {13020, 595, 92},
                {13030, 610, 93}, {13040, 615, 94}, {13050, 620, 95}};

static const struct capability capabilities[] = {
    {20, 20, 0, 9010, 8000},      {21, 20, 0, 9010, 8000},      {30, 30, 0, 11040, 10020},
    {32, 40, 0, 11040, 10020},    {35, 31, 0, 11040, 11080},    {37, 41, 0, 11040, 11080},
    {50, 40, 0, 13000, 12090},    {52, 41, 0, 13000, 12090},    {53, 42, 0, 13000, 12090},
    {60, 50, 0, 13000, 12090},    {61, 50, 0, 13000, 12090},    {62, 50, 0, 13000, 12090},
    {70, 51, 9000, 13000, 12090}, {72, 61, 9010, 13000, 12090}, {75, 63, 10000, 0, 0},
    {80, 70, 11000, 0, 0},        {86, 71, 11010, 0, 0},        {87, 74, 11040, 0, 0},
    {88, 73, 13000, 0, 0},        {89, 78, 11080, 0, 0},        {90, 78, 11080, 0, 0},
    {100, 86, 12080, 0, 0},       {101, 86, 12080, 0, 12090},   {103, 88, 12090, 0, 0},
    {107, 94, 13040, 0, 0},       {110, 90, 13000, 0, 0},       {120, 87, 12080, 0, 0},
    {121, 88, 12090, 0, 0}};

const struct capability *capability_at(size_t index) {
    return index < COUNT_OF(capabilities) ? &capabilities[index] : NULL;
}

struct capability capability_of(uint32_t number) {
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (capabilities[i].number == number)
            return capabilities[i];
    return (struct capability){0};
}

/* ptxas also takes 5.1, which no release wrote. */
bool ptx_version_exists(uint32_t ptx_version) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].ptx == ptx_version)
            return true;
    return ptx_version <= 51 || driver_for_ptx(ptx_version) == FATRT_DRIVER_UNKNOWN;
}

uint32_t driver_of_branch(uint64_t branch) {
    uint32_t version = 0;
    for (size_t i = 0; i < COUNT_OF(releases) && releases[i].branch <= branch; i++)
        version = releases[i].cuda;
    return version;
}

uint32_t driver_for_ptx(uint32_t ptx_version) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].ptx >= ptx_version)
            return releases[i].cuda;
    return FATRT_DRIVER_UNKNOWN;
}

uint32_t driver_branch(uint32_t version) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].cuda == version)
            return releases[i].branch;
    return 0;
}

struct version_name cuda_version_name(uint32_t version) {
    struct version_name name;
    snprintf(name.chars, sizeof name.chars, "%u.%u", version / 1000, version % 1000 / 10);
    return name;
}

uint32_t newest_known_driver(void) {
    return releases[COUNT_OF(releases) - 1].cuda;
}
