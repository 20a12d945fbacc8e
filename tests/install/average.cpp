// The same client in C++.
#include <gpuc.h>

#include <iostream>
#include <memory>
#include <vector>

int main() {
    std::unique_ptr<gpuc_context, decltype(&gpuc_close)> gpu(gpuc_open(nullptr), gpuc_close);
    auto upload = [&](const std::vector<float> &numbers) {
        return gpuc_from_host(gpu.get(), GPUC_F32, GPUC_SHAPE(3), numbers.data());
    };
    gpuc_kernel *average = gpuc_create_kernel(gpu.get(), "sum(values * weights) / sum(weights)");
    std::cout << gpuc_item(gpuc_call(average, upload({10, 20, 30}), upload({2, 3, 5}))) << '\n';
}
