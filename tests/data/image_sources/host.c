/* Code that has nothing for a GPU. */
int host_add(int a, int b) {
    return a + b;
}
