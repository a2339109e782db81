/*
 * The C layouts of the predefined pairs.
 */
#pragma once

struct short_int {
    short value;
    int index;
};

struct int_int {
    int value;
    int index;
};

struct long_int {
    long value;
    int index;
};

struct float_int {
    float value;
    int index;
};

struct double_int {
    double value;
    int index;
};

struct long_double_int {
    long double value;
    int index;
};

struct float_float {
    float value;
    float index;
};

struct double_double {
    double value;
    double index;
};
