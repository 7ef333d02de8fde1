// An integer loop. Where the sum wraps feeds back into it, so it has no closed form.
function churn(n) {
  sum = 0;
  i = 0;
  while (i < n) {
    j = 0;
    while (j < n) {
      sum = sum + i * j;
      if (sum > 1000000000000) { sum = sum - 1000000000000 + j; }
      j = j + 1;
    }
    i = i + 1;
  }
  return sum;
}

function main() {
  println(churn(16000));
}
