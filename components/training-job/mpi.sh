# What the pods of an MPIJob run. The first argument names a function. The lines above are from mpijob.libsonnet.
# Its variables start with _, so that they leave the author's alone.

# Prints the id and the parent's id of each process, with `daemon` for Open MPI's own and `other` for all but ssh.
processes() {
  for _file in /proc/[0-9]*/stat; do
    read -r _line 2>/dev/null <"$_file" || continue
    set -- ${_line##*) }
    case "$1 ${_line#*(}" in
      Z* | ?' ssh)'*) ;;
      ?' mpirun'* | ?' mpiexec'* | ?' orte'* | ?' prte'*) echo "${_line%% *} $2 daemon" ;;
      *) echo "${_line%% *} $2 other" ;;
    esac
  done
}

# Sets `daemons` and `ranks`, and fails if Open MPI is not running in this pod.
look() {
  _found=$(processes) _daemons= _ranks=
  set -- $_found
  while [ $# -gt 0 ]; do [ $3 = other ] || _daemons="$_daemons $1 "; shift 3; done
  set -- $_found
  while [ $# -gt 0 ]; do case "$3$_daemons" in other*" $2 "*) _ranks="$_ranks $1" ;; esac; shift 3; done
  [ -n "$_daemons" ]
}

# Runs before the kubelet's SIGTERM. On that, mpirun would kill all ranks within a second, and sshd would end its pod.
stop() {
  : >$_state/ending
  _told=
  while look; do
    for _rank in $_ranks; do
      case $_told in *" $_rank "*) ;; *) kill $_rank; _told="$_told $_rank " ;; esac
    done
    sleep 1
  done
}

# sshd gives a session no variables, so each takes the container's.
serve() {
  { export -p; echo "cd '$PWD'"; } >$_state/variables
  [ -e $_state/id ] || cat /proc/sys/kernel/random/uuid >$_state/id
  _sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || { echo "mpijob needs OpenSSH's server in the image" >&2; exit 127; }
  set -- -f /dev/null -p $_port -h $_keys/id_rsa -o AuthorizedKeysFile=$_keys/authorized_keys \
    -o StrictModes=no -o PasswordAuthentication=no -o PidFile=none \
    -o "ForceCommand=. $_state/variables; eval \"\$SSH_ORIGINAL_COMMAND\""
  # An sshd with file capabilities cannot be started here. A copy has none.
  "$_sshd" -t "$@" 2>/dev/null || { cp "$_sshd" $_state/sshd && _sshd=$_state/sshd; }
  exec "$_sshd" -De "$@"
}

# Prints what tells this worker from the pod that replaces it. Fails while it is ending, or has an earlier try's ranks.
identify() { [ ! -e $_state/ending ] && ! look && cat $_state/id; }

ask() { ssh -F /etc/ssh/ssh_config -n -o BatchMode=yes -o ConnectTimeout=10 $1 /bin/sh $0 identify; }

# An init container has no key.
scan() { [ -n "$(ssh-keyscan -p $_port $1)" ]; }

# Repeats `ask` or `scan` for each worker until it succeeds. mpirun gives up on a host whose name does not resolve yet.
await() {
  _index=0 _deadline=$(($(date +%s) + _patience))
  while [ $_index -lt $_workers ]; do
    [ ! -e $_state/ending ] || return 143
    if $1 $_name-worker-$_index.$_name 2>$_state/error; then
      _index=$((_index + 1))
    elif [ $? = 127 ] || [ $(date +%s) -gt $_deadline ]; then
      echo "cannot reach $_name-worker-$_index: $(cat $_state/error)" >&2
      return 1
    else
      sleep 2
    fi
  done
}

# Runs the author's command, and again if a worker's pod was replaced meanwhile, which then uses no retry.
# Ranks that were told to stop may well exit with 0, but the run has not finished.
launch() {
  trap ': >$_state/ending; kill $_child 2>/dev/null; wait; exit 143' TERM
  # Open MPI 4 knows its own host's long name only from DNS, which may not have this pod yet.
  { echo "$_name-launcher slots=$OMPI_MCA_orte_set_default_slots"; tail -n +2 /etc/mpi/hostfile; } >$_state/hostfile
  export OMPI_MCA_orte_default_hostfile=$_state/hostfile
  _before=$(await ask) || exit
  while :; do
    exec "$@" &
    _child=$!
    wait $_child
    _status=$?
    _after=$(await ask) || exit
    [ ! -e $_state/ending ] || exit 143
    [ "$_after" != "$_before" ] || exit $_status
    echo "a worker's pod was replaced, so the command starts again" >&2
    _before=$_after
  done
}

"$@"
