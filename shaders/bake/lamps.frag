// The irradiance that some lamps put on each sensor. All are evaluated, and one, picked by its share, gets a shadow ray.
#define FOR_LAMPS
#include "bake/sensors.glsl"
#include "bake/trace.glsl"
#include "lib/lights.glsl"

// Which of the batch's lights to take: from the first up to the second, and whether suns or the others.
uniform ivec2 lamp_range;
uniform bool suns;
// For each light: its shadow's strength, and half the side of the cube around it in which nothing casts.
uniform sampler2D lamp_shadows;
// For each class and light: whether it is lit, whether it blocks, and whether it takes shadows.
uniform sampler2D lamp_links;
out vec4 out_irradiance;

int chosen = -1;

bool ignores(int part) { return entry(lamp_links, class_of(part) * BATCH_LIGHTS + chosen).y == 0.0; }

// From the lit point to a point of a flat lamp, picked from a few by how much light each sends.
vec3 towards_panel(Sensor s, vec2 point, float chance) {
    mat3 axes = mat3(lights[chosen].x, lights[chosen].y, lights[chosen].z);
    vec3 at = (s.position - lights[chosen].position) * axes, normal = s.normal * axes, picked = -at;
    vec2 half_size = vec2(lights[chosen].half_width, lights[chosen].half_height);
    float tangent = lights[chosen].tan_spread, reach = tangent > 0.0 ? abs(at.z) * tangent : FAR;
    Lottery lottery = Lottery(0.0, chance);
    vec2 low = clamp(at.xy - reach, -half_size, half_size), high = clamp(at.xy + reach, -half_size, half_size);
    for (int k = 0; k < 4; k++) {
        vec3 on_lamp = vec3(mix(low, high, fract(point + 0.5 * vec2(k & 1, k >> 1))), 0.0), offset = on_lamp - at;
        float weight = max(dot(normal, offset), 0.0) / (square(dot(offset, offset)) + 1e-30);
        weight *= saturate(1.0 - length(offset.xy) / reach) * step(lights[chosen].ellipse * length(on_lamp.xy / half_size), 1.0);
        if (wins(lottery, weight)) picked = offset;
    }
    return axes * picked;
}

void main() {
    int job = job_number();
    Sensor s = sensor_of(job);
    Lottery lottery = Lottery(0.0, even_number(uint(job)));
    vec3 color = vec3(0.0), direction = s.normal;
    for (int i = lamp_range.x; i < lamp_range.y; i++) {
        if ((lights[i].kind == SUN) == suns && may_reach(i, s.position, 0.0)) {
            Arrival a = arrival(i, s.position, s.normal);
            vec3 light = a.color * a.irradiance * entry(lamp_links, s.receiver_class * BATCH_LIGHTS + i).x;
#ifdef CHEATS
            light *= options[i].diffuse;
#endif
            float weight = dot(light, LUMINANCE);
            if (wins(lottery, weight)) {
                chosen = i;
                color = light / weight;
                direction = a.direction;
            }
        }
    }
    out_irradiance = vec4(0.0);
    if (chosen < 0) return;

    vec2 point = even_point(uint(job) + 0x51u), shadow = entry(lamp_shadows, chosen).xy;
    shadow.x *= entry(lamp_links, s.receiver_class * BATCH_LIGHTS + chosen).z;
    vec3 across = frame_about(direction) * vec3(on_disk(point) * lights[chosen].radius, 0.0);
    vec3 offset = suns ? direction + across : lights[chosen].position + across - s.position;
#ifdef AREAS
    if (lights[chosen].kind == AREA) offset = towards_panel(s, point, lottery.chance);
#endif
    // The part of a ball that is below the horizon was never counted.
    offset -= s.normal * (2.0 * min(dot(offset, s.normal), 0.0) * float(lights[chosen].kind != AREA));
    vec3 local = abs(offset * mat3(normalize(lights[chosen].x), normalize(lights[chosen].y), lights[chosen].z));
    // A lamp that lies flush with a ceiling is in front of it.
    float gap = max(shadow.y / (max3(local) + 1e-30), 4.0 * lift_m / (lights[chosen].kind == AREA ? local.z + 1e-30 : length(offset)));
    bool blocked = trace(s.position, offset, suns ? FAR : 1.0 - gap, true).distance < FAR;
    out_irradiance = vec4(color * lottery.total * (1.0 - shadow.x * float(blocked)), 0.0);
}
