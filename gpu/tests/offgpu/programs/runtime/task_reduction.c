int main(void){ int s=0;
#pragma omp target map(s)
#pragma omp taskloop reduction(+:s)
for(int i=0;i<10;i++) s+=i;
return s!=45;}
