# Runs git, unless it would have to change a file that the sandbox keeps closed.
# whole.rs defines $git, $top, $refusal, and `closed`, which runs git on the closed files only.

differing() { closed diff --name-only --no-renames --no-ext-diff --ignore-submodules "$@"; }

# The commit that a word names, as `git checkout` would take it.
commit() {
    [ "$1" = - ] && set -- '@{-1}'
    "$git" rev-parse --quiet --verify "$1^{commit}" ||
        "$git" for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$1" | grep .
}

has() {
    for wanted; do
        case " $options " in *" $wanted "*) return 0 ;; esac
    done
    return 1
}

merging() { differing "HEAD...$1"; }

rebasing() {
    if has -i --interactive --onto -f --force-rebase ||
        ! "$git" merge-base --is-ancestor "$1" HEAD; then
        differing HEAD "$1"
        closed log --format= --name-only "$1..HEAD"
    fi
}

# Prints the closed files that git would change, given these arguments.
affected() {
    while :; do
        case $1 in
            -C) cd "$2" && shift 2 || return ;;
            -c) shift 2 || return ;;
            -*) shift ;;
            *) break ;;
        esac
    done
    case $1 in
        '' | status | diff | log | show | add | commit | rev-parse | ls-files | config) return ;;
        checkout | switch | reset | merge | rebase | pull | cherry-pick | revert | stash) ;;
        *) alias=$("$git" config "alias.$1") || return; shift; set -- $alias "$@" ;;
    esac
    [ "$("$git" rev-parse --show-toplevel)" = "$top" ] || return
    verb=$1 options= words= paths=
    shift
    while [ $# -gt 0 ]; do
        case $verb:$1 in
            *:--) paths=$2; break ;;
            checkout:-[bB] | checkout:-q[bB] | switch:-[cC] | switch:-q[cC] | *:--create | \
                merge:-[mXs] | stash:-m | *:--message) [ $# -gt 1 ] && shift ;;
            *:-?*) options="$options $1" ;;
            *) words="$words $1" ;;
        esac
        shift
    done
    has --continue --skip --abort --quit --help -h && return
    has --autostash && differing HEAD
    set -- $words
    case $verb in
        checkout | switch)
            # With paths, HEAD stays where it is.
            [ -n "$paths" ] || [ $# -gt 1 ] && return
            has -f --force --discard-changes && differing HEAD
            target=$(commit "${1:-HEAD}") && differing HEAD "$target" ;;
        reset)
            has --hard && differing HEAD
            has --hard --merge --keep && differing HEAD "${1:-HEAD}" ;;
        merge | rebase)
            [ $# = 0 ] && set -- '@{upstream}'
            for word; do
                target=$(commit "$word") || continue
                if [ "$verb" = merge ]; then merging "$target"; else rebasing "$target"; fi
            done ;;
        pull)
            "$git" fetch --quiet "$@" || return
            if has -r --rebase || [ "$("$git" config pull.rebase)" = true ]; then
                rebasing FETCH_HEAD
            else
                merging FETCH_HEAD
            fi ;;
        cherry-pick | revert)
            for word; do closed log --no-walk -m --format= --name-only "$word"; done ;;
        stash)
            case ${1:-push} in
                push | save)
                    [ -n "$paths" ] || { [ "$1" = push ] && [ $# -gt 1 ]; } && return
                    differing HEAD
                    has -u --include-untracked -a --all && closed ls-files -o --exclude-standard ;;
                pop | apply)
                    case ${2:-0} in *[!0-9]*) stash=$2 ;; *) stash="stash@{${2:-0}}" ;; esac
                    differing "$stash^" "$stash" ;;
            esac ;;
    esac
}

files=$(set -f; affected "$@" 2>/dev/null </dev/null)
if [ -n "$files" ]; then
    echo "$refusal $(printf '%s\n' "$files" | sort -u | head -n 5 | tr '\n' ' ')" >&2
    exit 1
fi
exec "$git" "$@"
