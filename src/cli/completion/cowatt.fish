# Completion of cowatt for fish. The program lists the words; if it has none, files are offered.
function __cowatt_words
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l name ''
    # --name=value is completed as --name value is.
    if set -l parts (string match -r -- '^(--[^=]+)=(.*)' "$word")
        set -a words $parts[2]
        set name $parts[2]=
        set word $parts[3]
    end
    set -l found ($words[1] --complete $words[2..] "$word" 2>/dev/null)
    set -q found[1]; or set found (__fish_complete_path "$word")
    string join \n -- $name$found
end
complete -c cowatt -f -a '(__cowatt_words)'
