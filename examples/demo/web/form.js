// The form, the pretend phone and the table of limits.

import { $, clockTime, describe, duration, onPress, pause, post } from './common.js';

const ask = (path, fields, options) => post(path, { phone: $('#phone').value, ...fields }, options);

// Answers can come late. Each of these counts up, so that only the newest is shown.
let actions = 0, refreshes = 0;

// setText leaves equal text alone, so that it stays selected.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function say(text, style = '') {
  $('#message').textContent = text;
  $('#message').className = style;
}

// refresh shows what the server holds, so a reload or a second tab shows the same.
async function refresh() {
  const turn = ++refreshes, options = { signal: AbortSignal.timeout(3000) };
  const [inbox, status] = await Promise.all([ask('inbox', {}, options), ask('status', {}, options)]);
  if (turn !== refreshes) return;

  const outage = !status.ok && status.status !== 400;
  setText($('#outage'), outage ? describe(status) : '');
  setText($('#wait'), status.retry_after ? `Next code in ${duration(status.retry_after)}` : '');
  if (inbox.status !== 0) {
    setText($('#read-as'), inbox.ok ? `Read as ${inbox.phone}` : describe(inbox));
    setText($('#sms'), inbox.sms_code ? `Your code is ${inbox.sms_code}` : '');
  }
  drawRules(status.rules ?? []);

  const refusalIsOver = status.ok && !status.retry_after && $('#message').matches('.refusal');
  if (refusalIsOver) say('');
}

function drawRules(rules) {
  const table = $('#rules');
  while (table.rows.length > rules.length) table.deleteRow(-1);
  while (table.rows.length < rules.length) table.append($('#rule').content.cloneNode(true));
  rules.forEach((rule, i) => {
    const row = table.rows[i];
    row.className = rule.locked_for ? 'bad' : '';
    Object.assign(row.querySelector('progress'), { max: rule.max, value: rule.used });
    setText(row.cells[0], rule.shared ? `${rule.rule} (shared: Unlock keeps it)` : rule.rule);
    setText(row.querySelector('span'), `${rule.used} of ${rule.max}`);
    setText(row.cells[2], nextFree(rule));
  });
}

function nextFree(rule) {
  if (rule.locked_for) return `locked until ${clockTime(rule.locked_for)}`;
  return rule.used ? `in ${duration(rule.frees_in)}` : '–';
}

// onAction shows the answer that action returns, unless the user has moved on.
function onAction(button, action) {
  onPress(button, async () => {
    const turn = ++actions;
    say('Waiting for the server…');
    const answer = await action();
    await refresh();
    if (turn !== actions) return;
    say(describe(answer), answer.ok ? 'good' : 'bad');
    $('#message').classList.toggle('refusal', answer.status === 429);
  });
}

// Send stays enabled during the wait, because the server's refusal is the point.
onAction($('#send'), async () => {
  const answer = await ask('sms/send', $('#human').checked ? { captcha: 'ticked' } : {});
  $('#captcha').hidden = answer.code !== 'challenge_required';
  $('#human').checked = false;
  return answer;
});

onAction($('#verify'), async () => {
  const answer = await ask('sms/verify', { code: $('#code').value });
  if (answer.ok) $('#code').value = '';
  return answer;
});

onAction($('#unlock'), () => ask('unlock'));

onAction($('#flood'), async () => {
  const answers = await Promise.all(Array.from({ length: 200 }, () => ask('sms/send', {}, { priority: 'low' })));
  const sent = answers.filter(answer => answer.ok).length;
  const failure = answers.find(answer => !answer.ok && answer.status !== 429);
  return failure ?? { ok: true, detail: `${sent} sent, ${answers.length - sent} refused` };
});

$('#phone').oninput = () => {
  sessionStorage.phone = $('#phone').value;
  actions++;
  say('');
  refresh();
};

$('#phone').value = sessionStorage.phone ?? $('#phone').value;
for (;;) {
  await refresh();
  await pause(1000);
}
