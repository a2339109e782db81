# From sorted lines of "LIBRARY ROW VALUE", one for each library and row, with the median.

function flush() {
    if (count)
        print key, (values[int((count + 1) / 2)] + values[int(count / 2) + 1]) / 2
    count = 0
}

$1 " " $2 != key { flush() }

{
    key = $1 " " $2
    values[++count] = $3
}

END { flush() }
