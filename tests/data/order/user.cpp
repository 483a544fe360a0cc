// A global object that launches. With LAZY, only its destructor does.
#include "order.h"

#ifndef PRIORITY
#define PRIORITY 65535
#endif

struct User {
    User() noexcept {
#ifndef LAZY
        launch("ctor");
#endif
    }
    ~User() {
        launch("dtor");
    }
};

static User user __attribute__((init_priority(PRIORITY)));

#ifndef NO_MAIN
int main() {
    launch("main");
}
#endif
