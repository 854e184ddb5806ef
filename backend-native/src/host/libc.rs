//! The names that the C library and POSIX have taken, as far as a kernel or a field might take them too.

/// Each also comes with an `f` or an `l` after it.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cabs cacos carg casin catan cbrt ccos ceil cexp cimag clog \
    conj copysign cos cosh cpow creal csin csqrt ctan drem erf erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax \
    fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint \
    lround modf nan nearbyint nextafter pow remainder remquo rint round roundeven scalb scalbn significand sin sincos sinh \
    sqrt tan tanh tgamma trunc y0 y1 yn";

const FUNCTIONS: &str = "abort abs accept access acct alarm aligned_alloc alloca atexit atof atoi atol basename bcmp \
    bcopy bind brk bsearch bzero calloc chdir chmod clock clone close connect creat crypt ctime daemon difftime dirname \
    div drand48 dup encrypt err error exec exit fclose fcntl fflush ffs fgets flock fopen fork fpclassify fprintf fputs \
    fread free fscanf fseek fsync ftell fwrite getc getchar getenv getline gets glob gmtime htonl htons index isalnum \
    isalpha isdigit isfinite islower isnormal isspace isupper kill labs ldiv link listen llabs localtime lockf login \
    longjmp lseek malloc memccpy memchr memcmp memcpy memmem memmove mempcpy memset mkdir mktime mmap mount munmap nice \
    ntohl ntohs open pause perror pipe poll popen pread printf putc putchar puts pwrite qsort raise rand random read \
    realloc reboot recv remove rename rewind rindex scanf select send setenv setjmp shutdown signal signbit sleep \
    snprintf socket splice sprintf srand srandom sscanf stat strcat strchr strcmp strcpy strdup strlen strncmp strncpy \
    strstr strtod strtok strtol swab sync syscall system tee time times tolower toupper truncate umask uname unlink \
    usleep valloc wait warn write";

/// These replace a name wherever it stands. So may any name in capitals.
const MACROS: &str = "assert complex environ errno h_errno imaginary math_errhandling noreturn offsetof optarg opterr \
    optind optopt signgam stderr stdin stdout timezone daylight";

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|word| word == name)
}

/// Whether a function of this name clashes with one of the C library's names.
pub fn is_in_libc(name: &str) -> bool {
    let is_maths = lists(MATHS, name) || name.strip_suffix(['f', 'l']).is_some_and(|stem| lists(MATHS, stem));
    is_maths || lists(FUNCTIONS, name) || lists(MACROS, name) || name.starts_with("pthread_")
}

/// Whether a header of the C library may define `name` as a macro.
pub fn may_be_macro(name: &str) -> bool {
    let is_in_capitals = !name.ends_with('_') && !name.contains(|c: char| c.is_ascii_lowercase());
    lists(MACROS, name) || is_in_capitals && (name.len() > 1 || name == "I")
}
