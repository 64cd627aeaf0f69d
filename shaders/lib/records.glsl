// The volumes, probes and mirrors of a frame, one list after another. gpu/records.py joins them.
#include "lib/tables.glsl"

// A block is quicker to read, but is small.
#ifdef RECORDS_IN_BLOCK
layout(std140) uniform Records { vec4 records[1024]; };
vec4 record(int i) { return records[i]; }
#else
uniform sampler2D records;
vec4 record(int i) { return entry(records, i); }
#endif
