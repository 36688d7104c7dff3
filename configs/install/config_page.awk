# The body of shoal.conf(5), from the example configs: a comment explains the settings below it.
function flush(    i, is_command) {
    if (settings == 0 && words > 0)
        print ".PP"
    for (i = 0; i < settings; i++) {
        print (i == 0 ? ".TP" : ".TQ") "\n.B"
        text(setting[i])
    }
    for (i = 0; i < words; i++) {
        is_command = word[i] ~ /^ /
        if (is_command)
            print ".nf"
        text(word[i])
        if (is_command)
            print ".fi"
    }
    if (settings > 0 && words == 0)
        text("")
    settings = words = 0
}

FNR == 1 {
    flush()
    role = FILENAME
    gsub(/.*\/|[0-9]*\.conf/, "", role)
    print ".SH [" role "]"
}
/^\[/ || /^;? *$/ { flush(); next }
/^; ----/ { flush(); heading(".SS", $0); next }
/^(; )?[a-z0-9_]+ =/ { setting[settings++] = $0; next }
{
    if (settings > 0)
        flush()
    sub(/^; ?/, "")
    word[words++] = $0
}
END { flush() }
