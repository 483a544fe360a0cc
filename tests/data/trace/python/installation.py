"""Prints where this interpreter's `headers` or `library` are, or itself if it is `complete`."""

import os
import sys
import sysconfig

headers = sysconfig.get_path("include")
library = os.path.join(
    sysconfig.get_config_var("LIBDIR"),
    "libpython{}.so.1.0".format(sysconfig.get_config_var("LDVERSION")),
)
complete = (
    (3, 9) <= sys.version_info[:2] <= (3, 14)
    and os.path.exists(os.path.join(headers, "Python.h"))
    and os.path.exists(library)
)
answers = {"headers": headers, "library": library, "complete": sys.executable if complete else ""}
print(answers[sys.argv[1]])
