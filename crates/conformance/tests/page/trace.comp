#version 450
#extension GL_GOOGLE_cpp_style_line_directive : require
#line 4 "trace.comp"
// A small path tracer for the tests of the heat map. `main` is several hundred lines long in the
// listing, its lanes diverge, one material never occurs, and one line runs only in part.
layout(local_size_x = 8, local_size_y = 4) in;
layout(binding = 0) buffer Picture { uint pixels[32]; };

const int SPHERES = 6;

float random(inout uint state) {
    state = state * 747796405u + 2891336453u;
    uint word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return float((word >> 22) ^ word) / 4294967296.0;
}

vec4 sphere(int index) {
    if (index == 0)
        return vec4(0, -101, 4, 100);
    return vec4(1.3 * float(index - 3), -0.4, 4 + float(index % 2), 0.6);
}

float intersect(vec4 ball, vec3 from, vec3 ray) {
    vec3 offset = from - ball.xyz;
    float along = dot(offset, ray);
    float square = along * along - dot(offset, offset) + ball.w * ball.w;
    if (square < 0)
        return -1;
    return -along - sqrt(square);
}

void main() {
    uint state = gl_LocalInvocationIndex * 9781u + 1;
    vec3 sum = vec3(0);
    for (int path = 0; path < 24; path++) {
        vec2 jitter = vec2(random(state), random(state));
        vec2 uv = (vec2(gl_LocalInvocationID.xy) + jitter) / vec2(4, 2) - 1;
        vec3 from = vec3(0);
        vec3 ray = normalize(vec3(uv.x * 0.8, uv.y * 0.3 - 0.1, 1));
        vec3 weight = vec3(1);
        for (int bounce = 0; bounce < 6; bounce++) {
            float nearest = 1e9;
            int hit = -1;
            for (int index = 0; index < SPHERES; index++) {
                float t = intersect(sphere(index), from, ray);
                if (t > 0.001 && t < nearest) {
                    nearest = t;
                    hit = index;
                }
            }
            if (hit < 0) {
                sum += weight * mix(vec3(1), vec3(0.4, 0.6, 1), 0.5 + 0.5 * ray.y);
                break;
            }
            from += nearest * ray;
            vec3 normal = normalize(from - sphere(hit).xyz);
            if (nearest > 1e6) break;
            switch (hit % 3) {
            case 1:
                ray = reflect(ray, normal);
                weight *= 0.9;
                break;
            case 7:
                ray = refract(ray, normal, 0.66);
                weight *= vec3(0.8, 1, 0.8);
                break;
            case 2:
                weight *= vec3(1, 0.4, 0.3);
            default:
                vec3 scatter;
                do {
                    scatter = 2 * vec3(random(state), random(state), random(state)) - 1;
                } while (dot(scatter, scatter) > 1);
                ray = normalize(normal + scatter);
                weight *= 0.6;
            }
            float light = 1;
            for (int step = 1; step <= 12; step++) {
                vec3 at = from + 0.25 * float(step) * vec3(0.5, 0.8, -0.3);
                float fog = 0.02 + 0.01 * sin(3 * at.x) * cos(2 * at.z);
                light *= exp(-fog);
                if (at.y > 1.5)
                    break;
            }
            sum += weight * light * max(dot(normal, vec3(0.5, 0.8, -0.3)), 0);
        }
    }
    pixels[gl_LocalInvocationIndex] = packUnorm4x8(vec4(sqrt(sum / 24), 1));
}
