# Reads pairs of figures, and prints the median of each and of their ratios.
# usage: compare TITLE NAME_OF_THE_SECOND UNIT
compare() {
    awk '{ print $1, $2, $2 / $1 }' >runs
    for column in 1 2 3; do
        cut -d' ' -f"$column" runs | sort -g | sed -n "$((($(wc -l <runs) + 1) / 2))p"
    done | xargs printf "  %-22s alone %7.1f $3  $2 %7.1f $3  %.3f\n" "$1"
}

# usage: has_torch PYTHON, which may be empty
has_torch() {
    [ -n "$1" ] && "$1" -W ignore -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' ||
        ! echo "  PyTorch: skipped, it is not installed or has no GPU"
}
