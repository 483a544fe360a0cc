/* Puts GPU code after the host's code and data, for `fatrt cc --gpu-code-last`. Host code reaches
 * its data with 32-bit offsets, but GPU code only through 64-bit pointers. bfd and lld add this to
 * their usual layout.
 *
 * The gap of a page starts a new segment. In the segment of .bss, GPU code would be writable, and
 * the file would have to hold the zeros of .bss. */
SECTIONS
{
  . = ALIGN(CONSTANT(MAXPAGESIZE)) + CONSTANT(MAXPAGESIZE);
  .nv_fatbin : { *(.nv_fatbin) }
  __nv_relfatbin : { *(__nv_relfatbin) }
  .hip_fatbin : { *(.hip_fatbin) }
}
INSERT AFTER .bss;
