// Shows the samples of dds.Positions. It needs so little of STOMP that it has no library.

const BROKER = "ws://127.0.0.1:61714";
const SPEED_LIMIT = 50;
const RETRY_MS = 1000;

const status = document.getElementById("status");
/** Each vehicle's marker and row, by its name. */
const shown = new Map();

function draw(parent, tag, attributes = {}) {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function add({ vehicle, kind }) {
  const marker = draw(document.getElementById("markers"), "g", { "data-kind": kind });
  draw(marker, "circle", { r: 13 });
  draw(marker, "text", { y: -22 }).textContent = vehicle;
  const row = document.getElementById("rows").insertRow();
  row.insertCell().textContent = vehicle;
  row.insertCell();
  shown.set(vehicle, [marker, row]);
  return [marker, row];
}

function move(position) {
  const [marker, row] = shown.get(position.vehicle) ?? add(position);
  marker.style.transform = `translate(${position.x}px, ${position.y}px)`;
  row.cells[1].textContent = position.speed;
  for (const element of [marker, row]) element.classList.toggle("speeding", position.speed > SPEED_LIMIT);
}

function remove(vehicle) {
  for (const element of shown.get(vehicle) ?? []) element.remove();
  shown.delete(vehicle);
}

function receive(socket, frame) {
  const headEnd = frame.indexOf("\n\n");
  const [command, ...headers] = frame.slice(0, headEnd).split("\n");
  if (command === "CONNECTED") {
    socket.send("SUBSCRIBE\nid:map\ndestination:/topic/dds.Positions\n\n\0");
    status.textContent = "Connected";
  } else if (command === "MESSAGE") {
    const sample = JSON.parse(frame.slice(headEnd));
    // A vehicle whose publisher has gone comes once more, with only its key.
    if (headers.includes("dds_instance_state:alive")) move(sample);
    else remove(sample.vehicle);
  }
}

function connect() {
  const socket = new WebSocket(BROKER, "v12.stomp");
  socket.onopen = () => socket.send("CONNECT\naccept-version:1.2\nhost:localhost\n\n\0");
  socket.onmessage = (event) => receive(socket, event.data.split("\0")[0]);
  socket.onclose = () => {
    status.textContent = "No broker; trying again…";
    for (const vehicle of shown.keys()) remove(vehicle);
    setTimeout(connect, RETRY_MS);
  };
}

connect();
