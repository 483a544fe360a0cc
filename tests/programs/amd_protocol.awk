# Reads llvm-objdump's listing of a code object with assertions, and prints "ok" if the failure path
# follows the protocol. Each step that matters becomes a letter, in the order of the listing.
/^[0-9a-f]+ <.*>:$/ { inside = $2; next }
inside ~ /fatrt_trap_/ && $1 == "s_trap" { traps = 1 }
inside !~ /fatrt_fail_/ { next }
$1 ~ /atomic_cmpswap/ { steps = steps "c" }                              # the claim
$1 ~ /^flat_store_(dword|b32)$/ && / offset:28 / { steps = steps "w" } # the last field
$1 ~ /^flat_store_(dword|b32)$/ && !/ offset:/ { steps = steps "s" }   # ready, and then done
# A system-wide fence: gfx90a writes its L2 back; gfx11 waits for its stores, and drops its caches.
$1 == "buffer_wbl2" || ($1 == "buffer_gl1_inv" && waited) { steps = steps "f" }
$1 ~ /store/ { waited = 0 }
$1 == "s_waitcnt_vscnt" { waited = 1 }
$1 == "s_swappc_b64" { steps = steps "t" }                               # the call that traps
$1 == "s_trap" || $1 == "s_endpgm" { steps = steps "!" }
END { print (traps && steps ~ /c/ && steps ~ /^[cf]*wfsfs[cf]*t$/ ? "ok" : "steps: " steps) }
