# Prints a line so that roff takes none of it for an instruction.
function text(line) {
    gsub(/\\/, "\\\\e", line)
    gsub(/-/, "\\\\-", line)
    gsub(/'/, "\\\\(aq", line)
    print "\\&" line
}

# Prints a rule such as "---- Errors ----" as a heading.
function heading(request, line) {
    sub(/^[^A-Za-z]*/, "", line)
    sub(/ --.*/, "", line)
    print request " " line
}
