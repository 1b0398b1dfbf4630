# Sourced by the other scripts: `use_environment EXTRAS` makes .venv (or $VENV), installs the project, and activates it.

use_environment() {
    local root venv stamp wanted python
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
    venv=$root/${VENV:-.venv}
    stamp=$venv/.installed-$1
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)

    if [ ! -x "$venv/bin/pip" ]; then
        for python in ${PYTHON:-} python3 python3.13 python3.12 python3.11 ""; do
            "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        if [ -z "$python" ]; then
            echo "error: Python 3.11 or later was not found. Install it, or set PYTHON to it." >&2
            exit 2
        fi
        "$python" -m venv "$venv"
    fi
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing into $venv. The first time, this takes a few minutes." >&2
        if ! "$venv/bin/pip" install -c "$root/constraints.txt" -e "$root[$1]" >"$venv/install.log" 2>&1; then
            tail -n 20 "$venv/install.log" >&2
            exit 1
        fi
        echo "$wanted" >"$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
