# Copies a template, with each @NAME@ replaced by that variable of the environment.
{
    line = ""
    while (match($0, /@[A-Z_]+@/)) {
        line = line substr($0, 1, RSTART - 1) ENVIRON[substr($0, RSTART + 1, RLENGTH - 2)]
        $0 = substr($0, RSTART + RLENGTH)
    }
    print line $0
}
