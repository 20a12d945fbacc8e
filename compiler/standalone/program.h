// ---- Arguments and results as text

typedef enum role {
    READ = 1,
    WRITTEN = 2
} role;

typedef struct argument {
    const char *name;
    const char *type; // as "f32", "u8", "bf16" or "bool"
    int size;         // of an element
    int roles;
    int rank;
    size_t sizes[8];
    const char *value; // the numbers themselves, or a file of them; NULL if there are none yet
    char *data;
} argument;

static size_t count_from(const argument *of, int first_axis) {
    size_t count = 1;
    for (int axis = first_axis; axis < of->rank; axis++)
        count *= of->sizes[axis];
    return count;
}

static bool has_type(const argument *of, const char *type) {
    return strcmp(of->type, type) == 0;
}

static void stop(int status, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    vfprintf(stderr, format, rest);
    va_end(rest);
    fputc('\n', stderr);
    exit(status);
}

static void *resize(void *memory, size_t size) {
    memory = realloc(memory, size + 1);
    if (!memory)
        stop(1, "%s", out_of_memory);
    return memory;
}

static char *read_file(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    char *text = NULL;
    size_t length = 0;
    for (size_t capacity = 4096; file && (!text || !feof(file)) && !ferror(file); capacity *= 2) {
        text = resize(text, capacity);
        length += fread(text + length, 1, capacity - length, file);
    }
    if (!file || ferror(file))
        stop(1, "cannot read %s: %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    text[length] = '\0';
    return text;
}

// The nearest float with this many significant bits, whose exponent is from `lowest` to 1 - lowest.
static f32 narrow(f64 number, int bits, int lowest) {
    int step = max_i32(isfinite(number) && number != 0 ? ilogb(number) : 0, lowest) - (bits - 1);
    number = ldexp(rint(ldexp(number, -step)), step);
    return fabs(number) >= ldexp(2, 1 - lowest) ? number * INFINITY : number;
}

// Gives whether the word is such a number.
static bool parse_element(const argument *of, const char *word, void *element) {
    word = strcmp(word, "true") == 0 ? "1" : strcmp(word, "false") == 0 ? "0" : word;
    char *end;
    f64 real = strtod(word, &end);
    if (*end)
        return 0;
    if (has_type(of, "f64"))
        store_f64(element, real);
    else if (has_type(of, "f32"))
        store_f32(element, real);
    else if (has_type(of, "f16"))
        store_f16(element, narrow(real, 11, -14));
    else if (has_type(of, "bf16"))
        store_bf16(element, narrow(real, 8, -126));
    if (strchr(of->type, 'f'))
        return 1;
    int unused = 64 - (has_type(of, "bool") ? 1 : 8 * of->size);
    bool is_signed = of->type[0] == 'i';
    errno = 0;
    u64 bits = is_signed ? (u64)strtoll(word, &end, 10) : strtoull(word, &end, 10);
    memcpy(element, &bits, of->size);
    bool fits =
        is_signed ? (i64)(bits << unused) >> unused == (i64)bits : real >= 0 && bits << unused >> unused == bits;
    return fits && !errno && !end[strspn(end, ".0")];
}

// Brackets and commas are ignored, so the numbers may be JSON's nested arrays or a plain list.
static void read_argument(argument *of) {
    static const char separators[] = "[], \t\r\n";
    char *end;
    strtod(of->value, &end);
    bool is_literal = strspn(end, separators) > 0 || !*end || !strcmp(end, "true") || !strcmp(end, "false");
    char *text = is_literal ? strcpy(resize(NULL, strlen(of->value)), of->value) : read_file(of->value);
    size_t count = 0;
    for (char *word = strtok(text, separators); word; word = strtok(NULL, separators), count++)
        if (count < count_from(of, 0) && !parse_element(of, word, of->data + count * of->size))
            stop(1, "%s: '%.40s' is not a number of type %s", of->name, word, of->type);
    if (count != count_from(of, 0))
        stop(1, "%s needs %zu numbers, and was given %zu", of->name, count_from(of, 0), count);
    free(text);
}

// Each word is NAME=VALUE, or the value of the next argument. An array that is changed starts at zero if it has none.
static void read_arguments(argument *all, int count, char **words) {
    for (int next = 0; *words; words++) {
        size_t length = strcspn(*words, "=");
        int which = (*words)[length] ? 0 : next++;
        while ((*words)[length] && which < count &&
               (strncmp(all[which].name, *words, length) || all[which].name[length]))
            which++;
        if (which >= count || !(all[which].roles & READ))
            stop(2, "there is no argument for '%.40s'", *words);
        all[which].value = (*words)[length] ? *words + length + 1 : *words;
    }
    for (argument *of = all; of < all + count; of++) {
        size_t bytes = count_from(of, 0) * of->size;
        of->data = memset(resize(NULL, bytes), 0, bytes);
        if (of->value)
            read_argument(of);
        else if (of->roles == READ)
            stop(2, "give %s=NUMBERS or %s=FILE, with %zu of type %s", of->name, of->name, count_from(of, 0), of->type);
    }
}

static void print_element(const argument *of, const void *element) {
    char text[32];
    u64 bits = 0;
    memcpy(&bits, element, of->size);
    int unused = 64 - 8 * of->size;
    if (has_type(of, "f64") || has_type(of, "f32"))
        fputs(number_text(text, of->size == 8 ? load_f64(element) : load_f32(element), of->size == 4), stdout);
    else if (strchr(of->type, 'f'))
        fputs(number_text(text, has_type(of, "f16") ? load_f16(element) : load_bf16(element), 1), stdout);
    else if (has_type(of, "bool"))
        fputs(bits ? "true" : "false", stdout);
    else if (of->type[0] == 'i')
        printf("%lld", (i64)(bits << unused) >> unused);
    else
        printf("%llu", bits);
}

static void print_axis(const argument *of, int axis, const char *first) {
    if (axis == of->rank) {
        print_element(of, first);
        return;
    }
    putchar('[');
    for (size_t i = 0; i < of->sizes[axis]; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_axis(of, axis + 1, first + i * count_from(of, axis + 1) * of->size);
    }
    putchar(']');
}

// Prints JSON: one result as it is, and several as an object. Gives the exit status.
static int finish(const argument *all, int count, const char *error) {
    int results = 0, printed = 0;
    for (int i = 0; i < count; i++)
        results += (all[i].roles & WRITTEN) != 0;
    for (int i = 0; i < count; free(all[i++].data)) {
        if (error || !(all[i].roles & WRITTEN))
            continue;
        if (results > 1)
            printf("%s\"%s\": ", printed++ ? ", " : "{", all[i].name);
        print_axis(&all[i], 0, all[i].data);
    }
    if (error)
        stop(1, "%s", error);
    fputs(results > 1 ? "}\n" : results ? "\n" : "", stdout);
    return fflush(stdout) != 0 || ferror(stdout);
}
