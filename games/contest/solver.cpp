// Shortens a round trip by simulated annealing. Each step tries to reverse a stretch of the route.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

// Heats are shares of the usual distance between neighbouring towns.
constexpr double START_HEAT = 5.0;  // tune: 0.02..10
constexpr double END_HEAT = 0.5;    // tune: 0.002..1
constexpr int LONGEST_STRETCH = 20; // tune: 3..200
// More steps are always better, so their number is left to the contest's time limit.
constexpr int STEPS = 200000;

struct Town {
    int number;
    double x, y;
};

double distance(const Town& a, const Town& b) {
    return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

// From 0 up to 1, and the same in every run.
double draw() {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 11) * 0x1p-53;
}

int main() {
    int count = 0;
    if (std::scanf("%d", &count) != 1) return 1;
    std::vector<Town> route(count);
    double side = 1;
    for (int number = 0; number < count; number++) {
        Town& town = route[number];
        town.number = number;
        if (std::scanf("%lf %lf", &town.x, &town.y) != 2) return 1;
        side = std::max({side, town.x, town.y});
    }

    double heat = START_HEAT * side / std::sqrt(count);
    const double cooling = std::pow(END_HEAT / START_HEAT, 1.0 / STEPS);
    for (int step = 0; step < STEPS; step++, heat *= cooling) {
        const int first = 1 + int(draw() * (count - 2));
        const int last = first + 1 + int(draw() * std::min(LONGEST_STRETCH, count - 1 - first));
        const Town &before = route[first - 1], &after = route[(last + 1) % count];
        const double added = distance(before, route[last]) + distance(route[first], after) -
                             distance(before, route[first]) - distance(route[last], after);
        if (added < 0 || draw() < std::exp(-added / heat)) {
            std::reverse(route.begin() + first, route.begin() + last + 1);
        }
    }
    for (const Town& town : route) std::printf("%d\n", town.number);
}
