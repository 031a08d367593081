// Recording and dictation. Each returns a function that stops it.

async function microphone() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the microphone only on localhost or over HTTPS.");
  // Recognisers do better on the sound as it is than on what a call's filters leave of it.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  return navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(`The microphone cannot be used (${error.message}). Allow it for this page, and try again.`);
  });
}

const release = (stream) => stream.getTracks().forEach((track) => track.stop());

export async function record(onFile) {
  const stream = await microphone(), recorder = new MediaRecorder(stream), parts = [];
  recorder.ondataavailable = ({ data }) => parts.push(data);
  recorder.onstop = () => {
    release(stream);
    const ending = parts[0]?.type.match(/\/(\w+)/)?.[1] ?? "webm";
    onFile(new File(parts, `Recording.${ending}`));
  };
  recorder.start(1000);
  return () => recorder.stop();
}

export async function dictate(onMessage, onEnd) {
  const stream = await microphone(), context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const node = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  const address = new URL(`v1/dictation?rate=${context.sampleRate}`, location.href);
  const socket = new WebSocket(address.href.replace(/^http/, "ws")), early = [];
  let stopped = false;
  node.port.onmessage = ({ data }) => (socket.readyState === WebSocket.CONNECTING ? early.push(data) : socket.send(data));
  socket.onopen = () => early.splice(0).forEach((data) => socket.send(data));
  socket.onmessage = ({ data }) => onMessage(JSON.parse(data));
  socket.onclose = () => {
    release(stream);
    context.close();
    if (!stopped) onMessage({ error: "The dictation has stopped. What reached the server is kept." });
    onEnd();
  };
  context.createMediaStreamSource(stream).connect(node);
  return () => {
    stopped = true;
    node.port.postMessage("stop");
  };
}
