#!/bin/sh
# Stands in for each termux-* program that is linked to it, with the real ones' options and faults.
# Its state is in ../phone: `fault` or `fault.NAME` holds hang, slow or lie, and `heard` what the user
# will say. What does lasting harm on a phone goes into `violations`.
PATH=$PATH:/usr/bin:/bin
name=${0##*/termux-}
phone=$(dirname "$0")/../phone

violation() {
    echo "$name: $1" >>"$phone/violations"
}

refuse() {
    echo "termux-$name: $1"
    violation "$1"
    exit 1
}

short_options() {
    letters=$1 most=$2
    shift 2
    while getopts ":$letters" option; do
        case $option in '?' | :) refuse "illegal option -$OPTARG" ;; esac
    done
    [ $(($# - OPTIND + 1)) -le "$most" ] || refuse "too many arguments"
}

long_options() {
    letters=$1 words=$2
    shift 2
    rest=$(getopt -o "$letters" --long "$words" -- "$@") || refuse "bad option"
    case $rest in *" --") ;; *) refuse "too many arguments" ;; esac
}

# value_of OPTION ARGS...
value_of() {
    wanted=$1
    shift
    while [ $# -gt 1 ]; do
        [ "$1" != "$wanted" ] || { printf %s "$2" && return; }
        shift
    done
}

# make_channel ID PRIORITY. Android lets an app lower a channel's importance, but never raise it.
make_channel() {
    case $2 in high | max) importance=4 ;; low) importance=2 ;; min) importance=1 ;; *) importance=3 ;; esac
    before=$(cat "$phone/channel.$1" 2>/dev/null)
    [ "${before:-5}" -le $importance ] || echo $importance >"$phone/channel.$1"
}

# show_job LABEL. From Android 9, the app throws when it describes a job with no network, and prints no more.
show_job() {
    read -r id network <"$phone/job.info"
    [ "$network" != none ] || exit 0
    echo "$1 Job $id: $(readlink "$phone/job")    (periodic: 900000ms) (network: $network)${2:-}"
}

[ ! -t 0 ] || refuse "it was given the terminal"
[ -z "${ANTHROPIC_API_KEY:-}" ] || refuse "it was given a key"
input=$(cat)
# One write, so that calls made side by side do not mix.
printf '%s\036' "$(printf '%s\037' "$name" "$$" "$input" "$@")" >>"$phone/calls"

# A real call is several processes, of the 32 that Android allows.
echo $$ >>"$phone/pids"
live=$(sed 's|.*|/proc/&/cmdline|' "$phone/pids" | xargs grep -ls -e termux- -e '^1000$' -z | wc -l)
[ "$live" -le 3 ] || violation "$live calls are in flight"

fault=$(cat "$phone/fault.$name" 2>/dev/null)
case $name in wake-* | open-url) ;; *) fault=${fault:-$(cat "$phone/fault" 2>/dev/null)} ;; esac
case $fault in
hang) exec sleep 1000 ;;
slow) sleep 6 ;;
lie)
    # These three run `am`, and discard its standard output.
    case $name in wake-* | open-url) echo "Error: something broke" >&2 ;; *) echo "ERROR: something broke inside the app" ;; esac
    exit 0
    ;;
esac

next_heard() {
    until [ -s "$phone/heard" ]; do sleep 0.05; done
    head -n 1 "$phone/heard"
    sed -i 1d "$phone/heard"
}

case $name in
notification)
    long_options c:i:t: action:,alert-once,button1:,button1-action:,button2:,button2-action:,button3:,button3-action:,channel:,content:,id:,on-delete:,ongoing,priority:,title: "$@"
    # The priority goes to the default channel, whichever is named.
    make_channel termux-notification "$(value_of --priority "$@")"
    [ "$(cat "$phone/channel.termux-notification")" = 4 ] || violation "it lowered the default channel for good"
    channel=$(value_of --channel "$@")
    [ -e "$phone/channel.${channel:-termux-notification}" ] || violation "it is dropped, as its channel is not there"
    ;;
api)
    [ "$1" = NotificationChannel ] || refuse "unknown method"
    make_channel "$(value_of id "$@")" "$(value_of priority "$@")"
    echo "Created channel with id \"$(value_of id "$@")\" and name \"$(value_of name "$@")\"."
    ;;
notification-remove | open-url) [ $# = 1 ] || refuse "it takes one argument" ;;
wake-lock) [ $# = 0 ] && touch "$phone/awake" ;;
wake-unlock) [ $# = 0 ] && rm -f "$phone/awake" ;;
vibrate) short_options d:f 0 "$@" ;;
tts-speak)
    short_options l:r:p:s: 0 "$@"
    while [ -e "$phone/talking" ]; do sleep 0.05; done
    ;;
speech-to-text)
    short_options p 0 "$@"
    next_heard | tr '|' '\n'
    ;;
dialog)
    [ "$1" = speech ] || refuse "unknown widget"
    shift
    short_options t:i: 0 "$@"
    said=$(next_heard)
    if [ -n "$said" ]; then error=; else error=',
  "error": "ERROR_UNKNOWN"'; fi
    printf '{\n  "code": 0,\n  "text": "%s"%s\n}\n' "$said" "$error"
    ;;
clipboard-set) printf %s "$input" >"$phone/clipboard" ;;
clipboard-get) cat "$phone/clipboard" 2>/dev/null || true ;;
share)
    short_options a:c:t: 1 "$@"
    [ -n "$input" ] || echo "Error: Nothing to share"
    ;;
battery-status) cat "$phone/battery" 2>/dev/null || echo '{"plugged": "UNPLUGGED", "status": "DISCHARGING", "percentage": 81}' ;;
wifi-connectioninfo) echo '{"API_ERROR": "No current connection"}' ;;
fingerprint)
    short_options t:d: 0 "$@"
    if [ -e "$phone/finger" ]; then result=SUCCESS; else result=FAILURE; fi
    echo "{\"errors\": [], \"auth_result\": \"AUTH_RESULT_$result\"}"
    ;;
storage-get)
    # It returns at once. The app copies in place, and its source may stall.
    # shellcheck disable=SC2016
    setsid sh -c '{ head -c 4 "$1"; sleep 1.5; tail -c +5 "$1"; } >"$2"' sh "$phone/picked" "$1" >/dev/null 2>&1 &
    until [ -e "$1" ]; do sleep 0.05; done
    ;;
camera-photo) echo '{"error":"Please grant the following permission to use this command: android.permission.CAMERA"}' ;;
keystore)
    case $1 in
    generate) head -c 32 /dev/urandom >"$phone/key.$2" ;;
    delete) rm -f "$phone/key.$2" ;;
    list) echo '[]' ;;
    sign)
        [ "$3" = SHA256withRSA ] || refuse "unknown algorithm"
        [ ! -e "$phone/key.$2" ] || for part in 1 2; do
            echo "$part$input" | cat - "$phone/key.$2" | sha512sum | head -c 128
        done
        ;;
    *) refuse "unknown command" ;;
    esac
    ;;
job-scheduler)
    long_options s:p script:,job-id:,pending,cancel,period-ms:,network:,battery-not-low:,persisted: "$@"
    script=$(value_of -s "$@") network=$(value_of --network "$@")
    if [ "$1" = -p ]; then
        if [ -L "$phone/job" ]; then show_job Pending; else echo "No jobs found"; fi
    elif [ "$1" = --cancel ]; then
        if [ -L "$phone/job" ]; then show_job Cancelling && rm "$phone/job"; else echo "No job $3 found"; fi
    elif [ -x "$script" ]; then
        ln -sf "$script" "$phone/job"
        echo "$(value_of --job-id "$@") ${network:-any}" >"$phone/job.info"
        show_job Scheduling " - response 1"
        show_job Pending
    else
        echo "Cannot execute file: $script"
    fi
    ;;
*) refuse "there is no such program" ;;
esac
