# shellcheck shell=bash
# Completion for shoal(1). The program reads the line, and answers with one of these and its data:
#   finish, extend   text to add, quoted already; after the first, the word is whole
#   choices          names to show, none of which is typed yet
#   local            the word is a file on this machine
_shoal() {
    local answer
    mapfile -t answer < <("${1/#\~/$HOME}" complete -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    finish) COMPREPLY=("$2${answer[1]-}") ;;
    extend)
        COMPREPLY=("$2${answer[1]-}")
        compopt -o nospace
        ;;
    choices)
        # The empty one leaves readline no shared start to insert. Its menu (37) and its insertion
        # of every match (42) would put these on the line unquoted.
        if ((COMP_TYPE != 37 && COMP_TYPE != 42)); then
            COMPREPLY=("${answer[@]:1}" "")
        fi
        ;;
    local) compopt -o default ;;
    esac
}
complete -F _shoal shoal
