/* Finds a GPU's target from the name under which it is sold, or that nvidia-smi prints. */
#include "fatbin/inspect/check/gpu.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

/* The words that do not change the target. */
static const char fillers[] =
    "^(nvidia|geforce|tesla|quadro|jetson|agx|nano|nx|amd|instinct|radeon|gpu|generation|edition|"
    "laptop|mobile|server|workstation|max|q|with|design|ti|super|sff|d|xt|xtx|gre|oam|vf|"
    "sxm[0-9]*|pcie|nvl[0-9]*|hbm[0-9]*e?|[0-9]+gb?)$";

/* Each pattern is matched against the other words, joined and in lower case. */
static const struct {
    const char *pattern, *target;
} models[] = {{"k20[cmx]?|k40[cm]?", "35"},
              {"k80", "37"},
              {"m10|gtx750", "50"},
              {"m[46]0|gtx9[5-8]0", "52"},
              {"g?p100", "60"},
              {"p40?|p(1|2|4|5|6)000|gtx10[5-8]0|titanxp", "61"},
              {"g?v100s?|titanv", "70"},
              {"xavier", "72"},
              {"t4g?|t(4|6|10|20)00|(rtx)?20[678]0|(gtx)?16[356]0|titanrtx|rtx[34568]000", "75"},
              {"a(100|800|30)", "80"},
              {"a(2|10g?|16|40)|(rtx)?30[5-9]0|(rtx)?a([1-6]000|[45]500|400)|rtx2050", "86"},
              {"orin", "87"},
              {"l(2|4|20|40s?)|(rtx)?40[5-9]0d?|rtx([1-6]000|[34]500|5880)ada", "89"},
              {"h(100|200|800|20)|gh200", "90"},
              {"b[12]00|gb200", "100"},
              {"g?b300", "103"},
              {"thor", "110"},
              {"(rtx)?50[5-9]0d?|rtxpro([1-6]000|4500|500)(blackwell)?", "120"},
              {"gb10|(dgx)?spark", "121"},
              {"mi25", "gfx900"},
              {"mi[56]0|vii", "gfx906"},
              {"mi100", "gfx908"},
              {"mi210|mi250x?", "gfx90a"},
              {"mi300[ax]|mi308x|mi325x?", "gfx942"},
              {"mi35[05]x?", "gfx950"},
              {"rx6(80|90|95)0(xt)?|(pro)?(w6800|v620)", "gfx1030"},
              {"rx67[05]0(xt)?", "gfx1031"},
              {"rx66[05]0(xt)?", "gfx1032"},
              {"rx7900(xtx?|gre)?|(pro)?w7[89]00", "gfx1100"},
              {"rx7[78]00(xt)?|(pro)?(w7700|v710)", "gfx1101"},
              {"rx7600(xt)?", "gfx1102"},
              {"rx9060(xt)?", "gfx1200"},
              {"rx9070(xt|gre)?|(aipro)?r9700", "gfx1201"}};

static bool matches(const char *pattern, const char *text) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_match;
}

const char *gpu_model_target(const char *name) {
    char words[TARGET_NAME_SIZE * 2] = "";
    char joined[sizeof words] = "";
    char pattern[sizeof words];
    char *rest = NULL;
    size_t length = 0;
    if (strlen(name) >= sizeof words)
        return NULL;
    for (size_t i = 0; name[i]; i++)
        words[i] = (char)tolower((unsigned char)name[i]);
    for (const char *word = strtok_r(words, " \t-_", &rest); word;
         word = strtok_r(NULL, " \t-_", &rest))
        if (!matches(fillers, word))
            length += (size_t)snprintf(joined + length, sizeof joined - length, "%s", word);
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        snprintf(pattern, sizeof pattern, "^(%s)(ti)?$", models[i].pattern);
        if (matches(pattern, joined))
            return models[i].target;
    }
    return NULL;
}
