#include "runtime/vulkan/statistics.h"

#include "runtime/vulkan/backend.h"
#include "support/text.h"

#include <stdio.h>

enum {
    MAX_STATISTICS = 64
};

static void add_statistic(text *line, const VkPipelineExecutableStatisticKHR *statistic) {
    text_format(line, "; %s = ", statistic->name);
    if (statistic->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR)
        text_format(line, "%" PRIu32, statistic->value.b32);
    else if (statistic->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR)
        text_format(line, "%" PRId64, statistic->value.i64);
    else if (statistic->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
        text_format(line, "%" PRIu64, statistic->value.u64);
    else
        text_format(line, "%g", statistic->value.f64);
}

void vulkan_print_statistics(vulkan_device *self, const device_program *program) {
    VkPipelineExecutableInfoKHR executable = {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                              .pipeline = program->pipeline};
    VkPipelineExecutableStatisticKHR statistics[MAX_STATISTICS];
    uint32_t count = MAX_STATISTICS;
    for (uint32_t i = 0; i < count; i++)
        statistics[i] =
            (VkPipelineExecutableStatisticKHR){.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    if (self->api.vkGetPipelineExecutableStatisticsKHR(self->handle, &executable, &count, statistics) < VK_SUCCESS)
        count = 0;
    text line = {0};
    for (uint32_t i = 0; i < count; i++)
        add_statistic(&line, &statistics[i]);
    fprintf(stderr, "gpuc: statistics: %s; Threads = %" PRIu32 "%s\n", program->name, program->workgroup_size,
            text_string(&line));
    text_free(&line);
}
