/* Chooses the Python frames that a finding shows. Call these with the output lock. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_FRAMES_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_FRAMES_H

#include "tools/trace/symbolize/python/stack.h"
#include "tools/trace/symbolize/symbolize.h"
#include "util/span.h"

/* The line of a backtrace that stands for the frames between two others. */
#define FRAMES_LEFT_OUT "..."

/* Whether the path lies under site-packages or the standard library. */
bool is_installed_python_path(struct span path);

/* Whether a native frame is the interpreter's, or that of a foreign function interface. */
bool is_interpreter_frame(const struct location *location);

/* These add nothing for a null stack. The first adds up to eight lines, among them the innermost
 * frame that is the user's own. The second adds ", from " and that frame. */
void describe_python_frames(const struct python_stack *stack, struct text *out);
void describe_python_caller(const struct python_stack *stack, struct text *out);

#endif
