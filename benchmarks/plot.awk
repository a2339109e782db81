# Draws the sweep as SVG: latency and bandwidth against size, on logarithmic axes. It reads what
# table.awk does.

function log10(value) {
    return log(value) / log(10)
}

function round_down(value) {
    return int(value) - (value < int(value))
}

function text(x, y, anchor, words) {
    printf "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x, y, anchor, words
}

function line(x1, y1, x2, y2, style) {
    printf "<line x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f' %s/>\n", x1, y1, x2, y2, style
}

function stroke(i) {
    if (names[i] == "pinion")
        return "stroke='#d55e00' stroke-width='3'"
    if (names[i] == "floor")
        return "stroke='#555555' stroke-width='1.2' stroke-dasharray='4 3'"
    return "stroke='" (names[i] in colour ? colour[names[i]] : "#8c510a") "' stroke-width='1.5'"
}

function x_of(left, size) {
    return left + WIDTH * log(size) / log(2) / LAST_POWER
}

function y_of(kind, decades) {
    return TOP + HEIGHT * (high[kind] - decades) / (high[kind] - low[kind])
}

function axes(kind, left, title,    power, x, y) {
    text(left + WIDTH / 2, TOP - 12, "middle", title)
    for (power = 0; power <= LAST_POWER; power += 2) {
        x = x_of(left, 2 ^ power)
        line(x, TOP, x, TOP + HEIGHT, GRID)
        text(x, TOP + HEIGHT + 16, "middle",
             2 ^ (power % 10) (power >= 20 ? "M" : power >= 10 ? "K" : ""))
    }
    text(left + WIDTH / 2, TOP + HEIGHT + 34, "middle", "message size, bytes")
    for (power = low[kind]; power <= high[kind]; power++) {
        y = y_of(kind, power)
        line(left, y, left + WIDTH, y, GRID)
        text(left - 6, y + 4, "end", 10 ^ power)
    }
}

# Pinion, the first library, is drawn last, on top.
function panel(kind, left, title,    i, j, points) {
    if (!(kind in low))
        return
    axes(kind, left, title)
    for (i = count; i >= 1; i--) {
        points = ""
        for (j = 1; j <= steps[kind]; j++)
            if ((kind, j, i) in decades_at)
                points = points sprintf("%.1f,%.1f ", x_of(left, size_at[kind, j]),
                                        y_of(kind, decades_at[kind, j, i]))
        printf "<polyline fill='none' stroke-linejoin='round' %s points='%s'/>\n", stroke(i), points
    }
}

BEGIN {
    WIDTH = 440; HEIGHT = 340; TOP = 36; MARGIN = 60; LAST_POWER = 26
    GRID = "stroke='#dddddd'"
    count = split(libraries, names, " ")
    split("ompi4 #56b4e9 ompi5 #0072b2 ucx #009e73 mpich #cc79a7 mvapich #e6b800 intel #000000",
          pairs, " ")
    for (i = 1; i in pairs; i += 2)
        colour[pairs[i]] = pairs[i + 1]
}

FILENAME == ARGV[1] {
    median[$1, $2] = $3
    next
}

$1 ~ /^(latency|stream)\/[0-9]+\+[0-9]+$/ {
    split($1, parts, "[/+]")
    kind = parts[1]
    step = ++steps[kind]
    size_at[kind, step] = parts[2]
    for (i = 1; i <= count; i++) {
        if (!((names[i], $1) in median))
            continue
        time = median[names[i], $1]
        decades = decades_at[kind, step, i] = log10(kind == "stream" ? parts[2] / time / 1000 : time)
        if (!(kind in low) || decades < low[kind])
            low[kind] = round_down(decades)
        if (!(kind in high) || decades >= high[kind])
            high[kind] = round_down(decades) + 1
    }
}

END {
    whole_width = 2 * (WIDTH + MARGIN) + 30
    whole_height = TOP + HEIGHT + 76
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'", whole_width, whole_height
    print " font-family='sans-serif' font-size='12'>"
    printf "<rect width='%d' height='%d' fill='white'/>\n", whole_width, whole_height
    panel("latency", MARGIN, "One-way latency, microseconds (lower is better)")
    panel("stream", 2 * MARGIN + WIDTH, "Streaming bandwidth, GB/s (higher is better)")
    for (i = 1; i <= count; i++) {
        x = MARGIN + (i - 1) * 104
        line(x, whole_height - 18, x + 26, whole_height - 18, stroke(i))
        text(x + 32, whole_height - 14, "start", names[i])
    }
    print "</svg>"
}
