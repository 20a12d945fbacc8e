# Turns `gpuc --help` into the middle of the man page, so that the two cannot disagree.
{
    gsub(/\\/, "\\\\e")
    gsub(/-/, "\\\\-")
    gsub(/'/, "\\\\(aq")
    gsub(/`/, "")
}

sub(/^Usage: /, "") { print ".SH SYNOPSIS\n.nf"; part = "synopsis" }
part == "synopsis" && $0 == "" { print ".fi\n.SH DESCRIPTION"; part = "description"; next }
/^Examples:$/ { print ".SH EXAMPLES\n.nf"; part = "examples"; next }
part == "synopsis" || part == "examples" { sub(/^ +/, ""); print; next }

/^[A-Z].*:$/ && previous == "" {
    if (part != "options")
        print ".SH OPTIONS"
    part = "options"
    print ".SS " substr($0, 1, length($0) - 1)
    next
}

/^  \\-/ {
    sub(/^ +/, "")
    gap = index($0, "  ")
    print ".TP\n.B " substr($0, 1, gap - 1)
    $0 = substr($0, gap)
}

{
    previous = $0
    sub(/^ +/, "")
    if ($0 != "")
        print "\\&" $0
    else if (part == "description")
        print ".PP"
}

END { if (part == "examples") print ".fi" }
