# Kubernetes has expanded the variables that it knows. This does the same for the grid's, in one pass.
for _word do
  shift
  _made=
  while :; do
    case $_word in *'$('*')'*) ;; *) break ;; esac
    _made=$_made${_word%%'$('*}
    _word=${_word#*'$('}
    _name=${_word%%')'*}
    for _known in $_grid; do
      if [ "$_name" = "$_known" ]; then
        eval "_made=\$_made\$$_name"
        _word=${_word#*')'}
        continue 2
      fi
    done
    _made=$_made'$('
  done
  set -- "$@" "$_made$_word"
done
exec "$@"
