// Generated from seed 100001 of the profile maps. Cause: aggregate, mapper, named mapper, nested mappers, nested struct, pointer, pointer member, pointer to struct, struct.
struct T301 { int m303; };
struct T293 { int m296; };
#pragma omp declare mapper(deep293 : T293 x) map(tofrom : x)
struct T291 { T293* m292; T301 m301; };
#pragma omp declare mapper(T291 x) map(tofrom : x) map(mapper(deep293), tofrom : x.m292[0:1])
int main() {
  T291 v291 = {new T293{6}, {13}};
  int v300 = 10;
  v300 = v291.m301.m303 + 18;
}
//@ devices: nvptx64
//@ launches: 0
