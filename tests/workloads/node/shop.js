// node shop.js
//
// An Express server on loopback, which prints its port. Its handler spends most of the time in a
// small function that the optimising compilers inline.
'use strict';
const express = require('express');

const items = Array.from({ length: 60000 }, (_, n) => ({ price: n % 997, count: n % 7, rate: 19 }));

function taxed(item, sum) {
  const net = (sum * 31 + item.price * item.count) % 100003;
  const tax = (net * item.rate) % 10007;
  return net + (tax * item.count) % 1009 + item.rate;
}

function total() {
  let sum = 0;
  for (let i = 0; i < items.length; i++) sum = taxed(items[i], sum);
  return sum;
}

const app = express().get('/', (request, response) => response.json({ total: total() }));
const server = app.listen(0, '127.0.0.1', () => console.log(server.address().port));
