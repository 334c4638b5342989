#include "platform/cgroups.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void sf_cgroup_numbers(const char *folder, const char *name, long long numbers[2]) {
    char text[2 * PATH_MAX];
    numbers[0] = numbers[1] = 0;
    (void)snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (file == NULL) {
        return;
    }
    if (fgets(text, sizeof text, file) != NULL) {
        char *rest = NULL;
        numbers[0] = strtoll(text, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
}

/* A group is bound by each of its ancestors too. Inside a container only the last may exist. */
static void tighten_by_group(const char *root, const char *controller, char *group,
                             sf_group_limit *limit_of, sf_cgroup_bound *least) {
    for (;;) {
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%s/%s%s", root, controller, group);
        const double limit = limit_of(folder, controller[0] == '\0');
        struct stat status;
        if (isfinite(limit) && limit <= least->limit && stat(folder, &status) == 0) {
            *least = (sf_cgroup_bound){limit, status.st_ino};
        }
        char *last = strrchr(group, '/');
        if (last == NULL) {
            return;
        }
        *last = '\0';
    }
}

static bool lists(char *controllers, const char *controller) {
    while (controllers != NULL) {
        if (strcmp(strsep(&controllers, ","), controller) == 0) {
            return true;
        }
    }
    return false;
}

sf_cgroup_bound sf_cgroup_limit(const char *membership, const char *root, const char *controller,
                                sf_group_limit *limit_of) {
    sf_cgroup_bound least = {INFINITY, 0};
    FILE *file = fopen(membership, "re");
    if (file == NULL) {
        return least;
    }
    char line[PATH_MAX / 2];
    /* Each line is id:controllers:group, and version 2 lists no controllers. */
    while (fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        (void)strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group != NULL) {
            const bool unified = controllers[0] == '\0';
            if (unified || lists(controllers, controller)) {
                tighten_by_group(root, unified ? "" : controller, group, limit_of, &least);
            }
        }
    }
    (void)fclose(file);
    return least;
}
