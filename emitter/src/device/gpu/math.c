// The functions of <math.h> and <complex.h> that a GPU's device library lacks. offemit compiles this
// file as the host's code, and copies from it what a kernel reaches. It must have no global variable,
// no struct type and no call of an intrinsic that needs metadata.

typedef _Complex double Complex;
typedef _Complex float ComplexFloat;

#define RE(z) __real__(z)
#define IM(z) __imag__(z)
#define MAKE(re, im) __builtin_complex((double)(re), (double)(im))
#define INFINITE __builtin_inf()
#define IS_INFINITE(x) (fabs(x) == INFINITE)
#define IS_NAN(x) ((x) != (x))

double asinh(double), atan2(double, double), copysign(double, double), cos(double), cosh(double),
    exp(double), fabs(double), fmax(double, double), hypot(double, double), log(double),
    log1p(double), scalbn(double, int), sin(double), sinh(double), sqrt(double), tan(double);
float scalbnf(float, int);
int ilogb(double);

long lrint(double x) { return __builtin_rint(x); }
long lrintf(float x) { return __builtin_rintf(x); }
long lround(double x) { return __builtin_round(x); }
long lroundf(float x) { return __builtin_roundf(x); }

// Any exponent past these gives zero or infinity.
#define CLAMPED(n) ((n) > 9999 ? 9999 : (n) < -9999 ? -9999 : (int)(n))
double scalbln(double x, long n) { return scalbn(x, CLAMPED(n)); }
float scalblnf(float x, long n) { return scalbnf(x, CLAMPED(n)); }

// For the direction of an infinite number: 1 for an infinite part, 0 for another.
#define DIRECTION(x) copysign(IS_INFINITE(x), x)
#define WITHOUT_NAN(x) (IS_NAN(x) ? 0 : (x))

Complex __muldc3(double a, double b, double c, double d) {
  double re = a * c - b * d, im = a * d + b * c;
  int left = IS_INFINITE(a) || IS_INFINITE(b), right = IS_INFINITE(c) || IS_INFINITE(d);
  if (!IS_NAN(re) || !IS_NAN(im) || !(left || right))
    return MAKE(re, im);
  a = left ? DIRECTION(a) : WITHOUT_NAN(a);
  b = left ? DIRECTION(b) : WITHOUT_NAN(b);
  c = right ? DIRECTION(c) : WITHOUT_NAN(c);
  d = right ? DIRECTION(d) : WITHOUT_NAN(d);
  return MAKE(INFINITE * (a * c - b * d), INFINITE * (a * d + b * c));
}

Complex __divdc3(double a, double b, double c, double d) {
  if (c == 0 && d == 0)
    return MAKE(a / c, b / c);
  if (IS_INFINITE(c) || IS_INFINITE(d)) {
    c = DIRECTION(c), d = DIRECTION(d);
    return MAKE(0 * (a * c + b * d), 0 * (b * c - a * d));
  }
  if (IS_NAN(c) || IS_NAN(d))
    return MAKE(c + d, c + d);
  if (IS_INFINITE(a) || IS_INFINITE(b))
    return __muldc3(a, b, c, -d);
  // With the divisor near 1, its square neither overflows nor underflows.
  int scale = -ilogb(fmax(fabs(c), fabs(d)));
  c = scalbn(c, scale), d = scalbn(d, scale);
  double norm = c * c + d * d;
  return MAKE(scalbn((a * c + b * d) / norm, scale), scalbn((b * c - a * d) / norm, scale));
}

double cabs(Complex z) { return hypot(RE(z), IM(z)); }
double carg(Complex z) { return atan2(IM(z), RE(z)); }

Complex cproj(Complex z) {
  return IS_INFINITE(RE(z)) || IS_INFINITE(IM(z)) ? MAKE(INFINITE, copysign(0, IM(z))) : z;
}

// A product that stays zero if the other factor is infinite.
#define SCALED(x, factor) ((x) == 0 ? (x) * copysign(1, factor) : (x) * (factor))

Complex cexp(Complex z) {
  double size = exp(RE(z));
  return MAKE(size * cos(IM(z)), SCALED(sin(IM(z)), size));
}

Complex clog(Complex z) { return MAKE(log(cabs(z)), carg(z)); }

Complex cpow(Complex z, Complex power) {
  if (z == 0)
    return power == 0;
  return cexp(power * clog(z));
}

Complex csqrt(Complex z) {
  if (IS_INFINITE(IM(z)))
    return MAKE(INFINITE, IM(z));
  if (z == 0)
    return MAKE(0, IM(z));
  // The larger part has no cancellation, and gives the other.
  double large = sqrt(fabs(RE(z)) / 2 + cabs(z) / 2), small = fabs(IM(z)) / (2 * large);
  return RE(z) >= 0 ? MAKE(large, copysign(small, IM(z))) : MAKE(small, copysign(large, IM(z)));
}

Complex csinh(Complex z) {
  return MAKE(sinh(RE(z)) * cos(IM(z)), SCALED(sin(IM(z)), cosh(RE(z))));
}

Complex ccosh(Complex z) {
  return MAKE(cosh(RE(z)) * cos(IM(z)), SCALED(sin(IM(z)), sinh(RE(z))));
}

// This and the inverse functions follow W. Kahan, "Branch Cuts for Complex Elementary Functions".
Complex ctanh(Complex z) {
  if (fabs(RE(z)) > 40)
    return MAKE(copysign(1, RE(z)), 2 * sin(2 * IM(z)) * exp(-2 * fabs(RE(z))));
  double t = tan(IM(z)), s = sinh(RE(z)), secant2 = 1 + t * t, divisor = 1 + secant2 * s * s;
  return MAKE(secant2 * cosh(RE(z)) * s / divisor, t / divisor);
}

Complex cacos(Complex z) {
  Complex below = csqrt(MAKE(1 - RE(z), -IM(z))), above = csqrt(MAKE(1 + RE(z), IM(z)));
  return MAKE(2 * atan2(RE(below), RE(above)), asinh(RE(above) * IM(below) - IM(above) * RE(below)));
}

Complex casin(Complex z) {
  Complex below = csqrt(MAKE(1 - RE(z), -IM(z))), above = csqrt(MAKE(1 + RE(z), IM(z)));
  return MAKE(atan2(RE(z), RE(below) * RE(above) - IM(below) * IM(above)),
              asinh(RE(below) * IM(above) - IM(below) * RE(above)));
}

Complex cacosh(Complex z) {
  Complex angle = cacos(z);
  return MAKE(fabs(IM(angle)), copysign(RE(angle), IM(z)));
}

Complex catanh(Complex z) {
  double x = fabs(RE(z)), y = IM(z);
  return MAKE(copysign(log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, RE(z)),
              atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}

Complex ccos(Complex z) { return ccosh(MAKE(-IM(z), RE(z))); }

// f(z) is -i g(iz).
#define ROTATED(f, g)                                                                              \
  Complex f(Complex z) {                                                                           \
    Complex turned = g(MAKE(-IM(z), RE(z)));                                                       \
    return MAKE(IM(turned), -RE(turned));                                                          \
  }
ROTATED(csin, csinh)
ROTATED(ctan, ctanh)
ROTATED(casinh, casin)
ROTATED(catan, catanh)

// Single precision is computed in double, and rounded.
ComplexFloat __mulsc3(float a, float b, float c, float d) { return __muldc3(a, b, c, d); }
ComplexFloat __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }
ComplexFloat cpowf(ComplexFloat z, ComplexFloat power) { return cpow(z, power); }
float cabsf(ComplexFloat z) { return cabs(z); }
float cargf(ComplexFloat z) { return carg(z); }

#define IN_SINGLE(name)                                                                            \
  ComplexFloat name##f(ComplexFloat z) { return name(z); }
IN_SINGLE(cacos)
IN_SINGLE(cacosh)
IN_SINGLE(casin)
IN_SINGLE(casinh)
IN_SINGLE(catan)
IN_SINGLE(catanh)
IN_SINGLE(ccos)
IN_SINGLE(ccosh)
IN_SINGLE(cexp)
IN_SINGLE(clog)
IN_SINGLE(cproj)
IN_SINGLE(csin)
IN_SINGLE(csinh)
IN_SINGLE(csqrt)
IN_SINGLE(ctan)
IN_SINGLE(ctanh)
