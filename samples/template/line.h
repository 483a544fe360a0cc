/* A struct that the kernel and the program share. */
#ifndef SAMPLES_TEMPLATE_LINE_H
#define SAMPLES_TEMPLATE_LINE_H

template <class T> struct Line {
    T slope, offset;
};

#endif
