/* The table of CPython's layouts. A test compares each row with that version's headers. */
#include "tools/trace/symbolize/python/layout.h"

#include "util/span.h"

/* clang-format off */
static const struct python_layout layouts[] = {
    /*          object            string               thread               frame                code */
    {9,  false, {8, 16, 24, 32},  {16, 32, 2, 48, 72}, {176, 24, false, 0}, {24, 32, 104, 0, 0}, {104, 112, 40, 120, 0, 0, 0}},
    {10, false, {8, 16, 24, 32},  {16, 32, 2, 48, 72}, {176, 24, false, 0}, {24, 32, 96, 0, 0},  {104, 112, 40, 120, 0, 0, 0}},
    {11, false, {8, 16, 24, 32},  {16, 32, 2, 48, 72}, {152, 56, true, 8},  {48, 32, 56, 69, 0}, {112, 120, 72, 136, 184, 168, 0}},
    {12, false, {8, 16, 24, 32},  {16, 32, 2, 40, 56}, {136, 56, true, 0},  {8, 0, 56, 70, 0},   {112, 120, 68, 136, 192, 176, 0}},
    {13, false, {8, 16, 24, 32},  {16, 32, 2, 40, 56}, {152, 72, false, 0}, {8, 0, 56, 70, 0},   {112, 120, 68, 136, 200, 184, 0}},
    {13, true,  {24, 32, 40, 48}, {32, 48, 2, 56, 72}, {152, 72, false, 0}, {8, 0, 56, 70, 0},   {128, 136, 84, 152, 216, 200, 0}},
    {14, false, {8, 16, 24, 32},  {16, 32, 2, 40, 56}, {152, 72, false, 0}, {8, 0, 56, 74, 0},   {112, 120, 68, 136, 208, 192, 0}},
    {14, true,  {24, 32, 40, 48}, {32, 48, 8, 56, 72}, {152, 72, false, 0}, {8, 0, 56, 78, 72},  {128, 136, 84, 152, 232, 208, 224}},
};
/* clang-format on */

const struct python_layout *python_layout_of(unsigned minor, bool free_threaded) {
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
            return &layouts[i];
    return NULL;
}
