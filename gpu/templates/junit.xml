<?xml version="1.0" encoding="UTF-8"?>
{%- let failures = self.failures() %}
<testsuites name="offgpu" tests="{{ cases.len() }}" failures="{{ failures }}">
  <testsuite name="offgpu" tests="{{ cases.len() }}" failures="{{ failures }}">
    {%- for case in cases %}
    <testcase classname="offgpu" name="{{ case.name }}">
      {%- if let Some((check, headline)) = case.failure %}
      <failure type="{{ check }}" message="{{ headline }}">{{ case.text }}</failure>
      {%- else if !case.text.is_empty() %}
      <system-err>{{ case.text }}</system-err>
      {%- endif %}
    </testcase>
    {%- endfor %}
    <system-out>{{ summary }}</system-out>
  </testsuite>
</testsuites>
