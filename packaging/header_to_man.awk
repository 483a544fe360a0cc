# Makes a manual page from a public header, which is the reference. A comment at the margin becomes
# prose, indented under the declarations that follow it. With -v names=1, it lists the header's
# functions instead.

function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\\\-", text)
    return (text ~ /^[.']/ ? "\\&" : "") text "\n"
}

function end_example() {
    prose = prose (in_example ? ".EE\n" : "")
    in_example = 0
}

function end_entry() {
    end_example()
    if (code != "")
        body = body ".PP\n.EX\n" code ".EE\n" (prose == "" ? "" : ".RS 4\n" prose ".RE\n")
    else if (prose != "")
        body = body ".PP\n" prose
    code = prose = ""
}

function add_comment(text) {
    if (!in_comment)
        end_entry()
    in_comment = text !~ /\*\/$/
    sub(/ *\*\/$/, "", text)
    sub(/^[\/ ]\* ?/, "", text)
    if (FNR == 1) {
        summary = text
        sub(/\. .*|[.:]$/, "", summary)
    }
    if (text !~ /^ /)
        end_example()
    else if (!in_example++)
        prose = prose ".EX\n"
    if (text != "" || in_comment)
        prose = prose (text == "" ? ".PP\n" : escaped(text))
}

/^\/\* The rest is the implementation/ { exit }

in_comment || /^\/\*/ { add_comment($0); next }

# What follows this in device.h is the implementation.
/^#ifndef FATRT_ASSERT_LAYOUT_ONLY/ { prose = ""; exit }

/^#ifndef FATRT(_INSPECT)?_API/ { prose = "" }
/^#if/ { hidden = $0 !~ /^#ifndef FATRT_[A-Z]+_H$/ }
/^#(else|endif)/ { hidden = 0 }
hidden || /^#(if|else|endif|include)|^#define FATRT_[A-Z]+_H$|FATRT_STATIC_ASSERT_/ { next }

/^$/ { end_entry(); next }

{
    if (sub(/^FATRT(_INSPECT)?_API /, "") && match($0, /fatrt_[a-z_]+\(/))
        functions[count++] = substr($0, RSTART, RLENGTH - 1)
    sub(/^                +/, "        ")
    sub(/ +\\$/, " \\\\")
    code = code escaped($0)
}

END {
    for (i = 0; names && i < count; i++)
        print functions[i]
    if (names)
        exit
    end_entry()
    header = FILENAME
    sub(/.*\//, "", header)
    printf ".TH FATRT_%s 3 \"\" \"fatrt %s\"\n.nh\n.ad l\n", toupper(header), ENVIRON["VERSION"]
    printf ".SH NAME\nfatrt_%s", header
    for (i = 0; i < count; i++)
        printf ", %s", functions[i]
    printf " \\- %s.SH SYNOPSIS\n.B #include <fatrt/%s>\n", escaped(summary), header
    if (count)
        printf ".PP\nBuild with\n.BR \"pkg\\-config \\-\\-cflags \\-\\-libs fatrt%s\" .\n",
            header == "inspect.h" ? "\\-inspect" : ""
    sub(/^\.PP\n/, "", body)
    printf ".SH DESCRIPTION\n%s.SH SEE ALSO\n.BR fatrt (1),\n.BR fatrt_fatrt.h (3)\n", body
}
