package recipes

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/smslimit/smslimit/core"
)

type decisionKey struct{}

func limitSends(limiter *core.Limiter) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		send, ok := req.(*SendCodeRequest)
		if !ok {
			return next(ctx, req)
		}
		d, err := limiter.Take(ctx, core.Request{Phone: send.GetPhone()})
		switch {
		case errors.Is(err, core.ErrUnavailable):
			return nil, status.Error(codes.Unavailable, "try again later")
		case err != nil:
			return nil, status.Error(codes.InvalidArgument, err.Error())
		case !d.Allowed:
			wait := &errdetails.RetryInfo{RetryDelay: durationpb.New(d.RetryAfter)}
			refusal, _ := status.New(codes.ResourceExhausted, "too many codes").WithDetails(wait)
			return nil, refusal.Err()
		}
		return next(context.WithValue(ctx, decisionKey{}, d), req)
	}
}

func (s *server) SendCode(ctx context.Context, _ *SendCodeRequest) (*emptypb.Empty, error) {
	d, ok := ctx.Value(decisionKey{}).(core.Decision)
	if !ok {
		return nil, status.Error(codes.Internal, "the limiter did not run")
	}
	err := s.sendSMS(d.Phone)
	if errors.Is(err, errRejected) {
		err = errors.Join(err, s.limiter.Refund(ctx, d))
	}
	if err != nil {
		slog.Error("the code was not sent", "err", err)
		return nil, status.Error(codes.Internal, "the code was not sent")
	}
	return &emptypb.Empty{}, nil
}

type server struct {
	limiter *core.Limiter
	sendSMS func(string) error
}

// SendCodeRequest and serveGRPC stand in for generated code.
type SendCodeRequest struct{ wrapperspb.StringValue }

func (r *SendCodeRequest) GetPhone() string { return r.GetValue() }

func serveGRPC(t *testing.T, s *server) (sendCode func(phone string) *status.Status) {
	handle := func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		req := new(SendCodeRequest)
		if err := decode(req); err != nil {
			return nil, err
		}
		return intercept(ctx, req, nil, func(ctx context.Context, _ any) (any, error) { return s.SendCode(ctx, req) })
	}
	grpcServer := grpc.NewServer(grpc.ChainUnaryInterceptor(limitSends(s.limiter)))
	grpcServer.RegisterService(&grpc.ServiceDesc{ServiceName: "Codes", Methods: []grpc.MethodDesc{{MethodName: "SendCode", Handler: handle}}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = grpcServer.Serve(listener) }()
	t.Cleanup(grpcServer.Stop)

	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return func(phone string) *status.Status {
		return status.Convert(conn.Invoke(t.Context(), "/Codes/SendCode", wrapperspb.String(phone), new(emptypb.Empty)))
	}
}

func TestGRPCLimitsAndRefunds(t *testing.T) {
	box := new(outbox)
	sendCode := serveGRPC(t, &server{newLimiter(t, nil), box.send})
	for i, step := range []struct {
		phone string
		want  codes.Code
	}{
		{"138 0013 8000", codes.OK},
		{number, codes.ResourceExhausted},
		{"123", codes.InvalidArgument},
		{rejected, codes.Internal},
		{rejected, codes.Internal},
		{timesOut, codes.Internal},
		{timesOut, codes.ResourceExhausted},
	} {
		if got := sendCode(step.phone); got.Code() != step.want {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
	box.want(t, number)

	details := sendCode(number).Details()
	if len(details) != 1 {
		t.Fatalf("the details are %v", details)
	}
	if wait := details[0].(*errdetails.RetryInfo).GetRetryDelay().AsDuration(); wait <= 0 || wait > time.Minute {
		t.Errorf("the wait is %v", wait)
	}
}

func TestGRPCIsUnavailableWhenTheStoreIs(t *testing.T) {
	limiter, err := core.New(core.Options{Name: "codes", Store: core.NewMemoryStore(1)})
	must(t, err)
	box := new(outbox)
	sendCode := serveGRPC(t, &server{limiter, box.send})
	must(t, sendCode(number).Err())
	if got := sendCode(otherNumber); got.Code() != codes.Unavailable {
		t.Errorf("got %v", got)
	}
	box.want(t, number)
}

func TestGRPCPassesOtherMethodsOn(t *testing.T) {
	next := func(context.Context, any) (any, error) { return "reply", nil }
	if reply, err := limitSends(newLimiter(t, nil))(t.Context(), new(emptypb.Empty), nil, next); reply != "reply" || err != nil {
		t.Errorf("got %v, %v", reply, err)
	}
}
