#compdef cowatt
# Completion of cowatt for zsh. The program lists the words; if it has none, files are offered.
_cowatt() {
  local -a found before
  before=("${(@)words[2,CURRENT-1]}")
  # --name=value is completed as --name value is.
  compset -P 1 '--*=' && before+=("${IPREFIX%=}")
  found=(${(f)"$(${~words[1]} --complete "${(@)before}" "$PREFIX" 2>/dev/null)"})
  compadd -a found || _files
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _cowatt "$@"
else
  compdef _cowatt cowatt
fi
