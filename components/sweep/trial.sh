# _pick NAME INDEX VALUE...: sets a variable to the value at that index.
_pick() {
  _name=$1
  shift $(($2 + 2))
  export "$_name=$1"
}

# _expand TEXT: Kubernetes has expanded the variables that it knows. This does the same for the grid's, into _made.
_expand() {
  _rest=$1
  _made=
  while :; do
    case $_rest in *'$('*')'*) ;; *) break ;; esac
    _made=$_made${_rest%%'$('*}
    _rest=${_rest#*'$('}
    _name=${_rest%%')'*}
    for _known in $_grid; do
      if [ "$_name" = "$_known" ]; then
        eval "_made=\$_made\$$_name"
        _rest=${_rest#*')'}
        continue 2
      fi
    done
    _made=$_made'$('
  done
  _made=$_made$_rest
}

# _start GRID VARIABLES WORD...: expands the grid's names in those variables and in the words, and runs the words.
_start() {
  _grid=$1
  for _variable in $2; do
    eval "_expand \"\$$_variable\""
    export "$_variable=$_made"
  done
  shift 2
  for _word do
    shift
    _expand "$_word"
    set -- "$@" "$_made"
  done
  # A drained trial that exits with 0 would count as finished.
  trap 'trap "" TERM; kill $! 2>/dev/null; wait $! && exit 143; exit' TERM
  exec "$@" &
  wait $!
}

