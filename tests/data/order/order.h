/* The programs that test the order of registration. */
#ifndef TESTS_DATA_ORDER_ORDER_H
#define TESTS_DATA_ORDER_ORDER_H

/* Launches the kernel, and prints "WHEN=ERROR/LAUNCHES ". */
void launch(const char *when);

#endif
