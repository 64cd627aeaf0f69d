// What light is gathered for. A sensor is a run of points, and each pass takes one of them.
#include "bake/job.glsl"

uniform sampler2D sensors, sensor_points;

struct Sensor {
    vec3 position, normal;
    int receiver_class;
};

Sensor sensor_of(int job) {
    vec4 run = entry(sensors, job);
    int point = int(run.x) * 4096 + int(run.y) + pass % int(run.z);
    vec4 place = entry(sensor_points, 2 * point);
    return Sensor(place.xyz, entry(sensor_points, 2 * point + 1).xyz, int(place.w));
}
