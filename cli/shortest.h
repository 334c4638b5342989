#ifndef CLI_SHORTEST_H
#define CLI_SHORTEST_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct number_text {
    char text[32];
} number_text;

/* The fewest digits that read back as the same number. C's printf has no such format. */
number_text shortest(double value);

#ifdef __cplusplus
}
#endif

#endif
