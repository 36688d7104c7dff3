# The body of libshoal(3), from shoal.h: comments at the margin are prose, and the rest is code.
function enter(next_mode) {
    if (mode == next_mode)
        return
    if (mode == "code")
        print ".EE\n.RE"
    if (next_mode != "")
        print ".PP"
    if (next_mode == "code")
        print ".RS 4\n.EX"
    mode = next_mode
}

function prose(line) {
    if (line == "") {
        enter("")
    } else if (line ~ /^ - /) {
        enter("")
        print ".IP \\(bu 2"
        mode = "item"
        text(substr(line, 4))
    } else if (line ~ /^    / && mode != "item") {
        enter("code")
        text(substr(line, 5))
    } else {
        if (mode != "item")
            enter("prose")
        sub(/^ */, "", line)
        text(line)
    }
}

NR <= 3 { in_comment = 1; next }
/^#/ || /^extern "C"/ || /^}$/ { next }
/^\/\* ----/ { enter(""); heading(".SS", $0); next }
/^\/\*/ { in_comment = 1 }
in_comment {
    in_comment = !sub(/ *\*\/$/, "")
    prose(substr($0, 4))
    next
}
/^$/ { enter(""); next }
{ enter("code"); text($0) }
END { enter("") }
