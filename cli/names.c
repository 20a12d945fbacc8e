#include "cli/names.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static bool is_padding(wint_t character) {
    return character != 0 && wcschr(L" \t\r\n_-#\"\u00A0\u200B\u202F\uFEFF", (wchar_t)character);
}

// Takes the next character, in lower case, or gives 0 at the end. main() has chosen a UTF-8 locale, if there is one.
static wint_t next_letter(span *text, bool skips_padding) {
    while (text->length > 0) {
        wchar_t character;
        size_t size = mbrtowc(&character, text->start, text->length, &(mbstate_t){0});
        if (size == 0 || size > text->length) {
            character = (unsigned char)*text->start;
            size = 1;
        }
        *text = (span){text->start + size, text->length - size};
        if (!skips_padding || !is_padding((wint_t)character))
            return towlower((wint_t)character);
    }
    return 0;
}

static bool have_same_letters(span a, span b, bool skips_padding) {
    for (bool is_first = true;; is_first = false) {
        wint_t letter = next_letter(&a, skips_padding);
        if (letter != next_letter(&b, skips_padding))
            return false;
        if (letter == 0)
            return !is_first;
    }
}

static span without_unit(span name) {
    size_t length = 0;
    while (length < name.length && name.start[length] != '(' && name.start[length] != '[')
        length++;
    bool ends_in_bracket = length < name.length && strchr(")]", name.start[name.length - 1]);
    return ends_in_bracket ? (span){name.start, length} : name;
}

static likeness name_likeness(span name, span wanted) {
    if (name.length > 0 && span_equals(name, wanted))
        return IDENTICAL;
    if (have_same_letters(name, wanted, false))
        return ALIKE_BUT_FOR_CASE;
    if (have_same_letters(name, wanted, true))
        return ALIKE_BUT_FOR_SPACES;
    return have_same_letters(without_unit(name), wanted, true) ? ALIKE_BUT_FOR_A_UNIT : UNLIKE;
}

void name_search_offer(name_search *search, span name, size_t index) {
    likeness found = name_likeness(name, search->wanted);
    if (found > search->best) {
        *search = (name_search){.wanted = search->wanted, .best = found, .name = name, .index = index};
    } else if (found == search->best && found != UNLIKE && !search->rival_name.start) {
        search->rival_name = name;
        search->rival_index = index;
    }
}

void name_listing_add(name_listing *listing, span name) {
    size_t length = strlen(listing->chars);
    if (name.length == 0 || (length > 0 && listing->chars[length - 1] == '.'))
        return;
    bool is_full = length + 2 * sizeof(quotation) > sizeof listing->chars;
    snprintf(listing->chars + length, sizeof listing->chars - length, "%s%s", length > 0 ? ", " : "",
             is_full ? "..." : quoted(name).chars);
}
