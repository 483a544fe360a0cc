/* linux/kfd_ioctl.h includes this header, which Debian does not ship, and needs only these types.
 */
#include <linux/types.h>
