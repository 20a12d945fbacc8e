// Hints for words that are at home in other languages.
#ifndef COMPILER_SYNTAX_ADVICE_H
#define COMPILER_SYNTAX_ADVICE_H

// What to write instead of a word that means nothing here; NULL if there is no advice.
const char *advice_for(const char *word);

extern const char advice_on_host_code[];

#endif
